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
 * Does the work of {@code RdmaIoHandler} for one event loop. It keeps the registrations of our channels, passes those of
 * epoll channels on, and closes everything in the right order when the loop ends.
 */
public final class TransportIoHandler implements IoHandler {
    private static final long SHUTDOWN_DRAIN_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final ThreadAwareExecutor executor;
    private final List<Provider> providers;
    private final EpollDelegate epoll;
    private final Engine engine;
    private final LoopDriver driver;
    private final Set<Registration> registrations = new LinkedHashSet<>();

    /**
     * Makes the handler of one loop. Netty calls this before that loop is fully constructed, so the executor is only kept.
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
        // channelInactive is fired by a task, and once this returns the loop may take no more.
        drainWhile(() -> registrations.stream().anyMatch(registration -> registration.handle.isClosePending()));
        epoll.prepareToDestroy();
    }

    @Override
    public void destroy() {
        try {
            prepareToDestroy(); // Netty skips it if the shutdown came while it ran tasks.
            engine.shutDown(System.nanoTime() + SHUTDOWN_DRAIN_NANOS);
            drainWhile(engine::hasParticipants);
            engine.close();
        } finally {
            epoll.destroy();
        }
    }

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

    private final class Host implements Engine.Host, RdmaIoHandle {
        private @Nullable Future<IoRegistration> keepAlive;

        @Override
        public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
            return epoll.watch(fileDescriptor, onReadable);
        }

        /** An auto-scaling group suspends a loop that has no registration, even while its connections drain. */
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

        /** Our channels cancel on their loop only. */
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
