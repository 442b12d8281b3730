package dev.nettyrdma.channel;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.EpollDelegate;
import dev.nettyrdma.loop.LoopDriver;
import dev.nettyrdma.option.OptionTable;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Implements {@code RdmaIoHandler} for one event loop. It keeps the registrations of our channels, passes those of
 * epoll channels on to Netty's epoll handler, and closes everything in the right order when the loop shuts down. Apart
 * from {@link #wakeup}, {@link #isCompatible} and {@link #providersFor}, it is used on that loop only.
 */
public final class TransportIoHandler implements IoHandler {
    /** How long each stage of the shutdown waits for channels or connections to finish closing. */
    private static final long SHUTDOWN_DRAIN_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final ThreadAwareExecutor executor;
    private final List<Provider> providers;
    private final EpollDelegate epoll;
    private final Engine engine;
    private final LoopDriver driver;
    private final Set<Registration> registrations = new LinkedHashSet<>();

    /**
     * Makes the handler of one loop. Netty calls this before that loop is fully constructed, so the executor must not
     * be used yet.
     *
     * @param providers the providers of the channels that do not choose their own
     * @param spinNanos the longest that the loop polls for the next message before it sleeps
     */
    public TransportIoHandler(
            ThreadAwareExecutor executor, List<Provider> providers, long spinNanos, Counters counters) {
        this.executor = executor;
        this.providers = providers;
        epoll = new EpollDelegate(executor);
        engine = new Engine(executor, new Host(), counters);
        driver = new LoopDriver(engine, epoll, spinNanos);
    }

    @Override
    public int run(IoHandlerContext context) {
        return driver.run(context);
    }

    @Override
    public IoRegistration register(IoHandle handle) throws Exception {
        if (!(handle instanceof RdmaIoHandle own)) {
            return epoll.registerChannel(handle);
        }
        Registration registration = new Registration(own);
        registrations.add(registration);
        own.registered();
        return registration;
    }

    @Override
    public void wakeup() {
        if (!executor.isExecutorThread(Thread.currentThread())) {
            epoll.wakeUp();
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return RdmaIoHandle.class.isAssignableFrom(handleType) || epoll.isCompatible(handleType);
    }

    @Override
    public void initialize() {
        epoll.initialize();
    }

    @Override
    public void prepareToDestroy() {
        driver.beginShutdown();
        List.copyOf(registrations).forEach(registration -> registration.handle.close());
        // Finish the pending closes now. Netty fires channelInactive from a task, and the loop may reject tasks once
        // this method has returned.
        drainWhile(() -> registrations.stream().anyMatch(registration -> registration.handle.isClosePending()));
        epoll.prepareToDestroy();
    }

    @Override
    public void destroy() {
        try {
            // Netty skips prepareToDestroy if the shutdown began while the loop was running tasks.
            prepareToDestroy();
            engine.shutDown(System.nanoTime() + SHUTDOWN_DRAIN_NANOS);
            drainWhile(engine::hasParticipants);
            engine.close();
        } finally {
            epoll.destroy();
        }
    }

    /** Runs turns of the engine until the condition is false or the shutdown's time limit has passed. */
    private void drainWhile(BooleanSupplier unfinished) {
        long startNanos = System.nanoTime();
        while (unfinished.getAsBoolean() && System.nanoTime() - startNanos < SHUTDOWN_DRAIN_NANOS) {
            driver.turnDuringShutdown(
                    () -> List.copyOf(registrations).forEach(registration -> registration.handle.continueClose()));
        }
    }

    Engine engine() {
        return engine;
    }

    /** Returns the providers that a channel with these options is to use on this loop. */
    List<Provider> providersFor(OptionTable options) {
        return options.providersOr(providers);
    }

    /**
     * Gives the engine what it needs from the event loop. It is also a handle, so that {@link #setInUse} can register
     * it.
     */
    private final class Host implements Engine.Host, RdmaIoHandle {
        private @Nullable Future<IoRegistration> keepAlive;

        @Override
        public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
            return epoll.watch(fileDescriptor, onReadable);
        }

        /**
         * Holds a registration with the loop for as long as the engine is in use. An auto-scaling group suspends a loop
         * that has no registration, and would do so while connections of closed channels still have bytes to deliver.
         */
        @Override
        public void setInUse(boolean inUse) {
            if (inUse && executor instanceof IoEventLoop loop) {
                keepAlive = loop.register(this);
            } else if (keepAlive != null && keepAlive.isSuccess()) {
                keepAlive.getNow().cancel();
            }
        }

        @Override
        public void close() {
            // The engine is closed in destroy.
        }
    }

    /**
     * The registration of one of our handles. Its attachment is this handler, which is how a channel finds the engine.
     */
    private final class Registration implements IoRegistration {
        private final RdmaIoHandle handle;
        private final AtomicBoolean valid = new AtomicBoolean(true);

        Registration(RdmaIoHandle handle) {
            this.handle = handle;
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
        public <T> T attachment() {
            return (T) TransportIoHandler.this;
        }

        @Override
        public long submit(IoOps ops) {
            throw new IllegalArgumentException("RDMA channels take no IoOps");
        }

        @Override
        public boolean isValid() {
            return valid.get();
        }

        /**
         * Ends the registration. Our channels call this on their loop only, so the set of registrations needs no lock.
         */
        @Override
        public boolean cancel() {
            if (!valid.getAndSet(false)) {
                return false;
            }
            registrations.remove(this);
            handle.unregistered();
            return true;
        }
    }
}
