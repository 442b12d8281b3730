package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.PlainSockets;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Delegate;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopDriver;
import dev.nettyrdma.option.LoopSettings;
import dev.nettyrdma.option.OptionTable;
import dev.nettyrdma.provider.PathSettings;
import dev.nettyrdma.provider.ProviderRules;
import dev.nettyrdma.status.StatusPublisher;
import io.netty.channel.Channel;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Implements {@code RdmaIoHandler} for one event loop. It keeps the registrations of our channels, passes those of
 * Netty's own channels on to the {@link Delegate}, and closes everything in the right order when the loop shuts down. Apart
 * from {@link #wakeup}, {@link #isCompatible}, {@link #channelCount} and {@link #rulesFor}, it is used on that loop only.
 */
public final class TransportIoHandler implements IoHandler {
    /** How long each stage of the shutdown waits for channels or connections to finish closing. */
    private static final long SHUTDOWN_DRAIN_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final ThreadAwareExecutor executor;
    private final ProviderRules rules;
    private final PathSettings paths;
    private final Delegate delegate;
    private final PlainSockets sockets;
    private final Engine engine;
    private final LoopDriver driver;
    private final Set<Registration> registrations = Collections.synchronizedSet(new LinkedHashSet<>());

    /**
     * Makes the handler of one loop. Netty calls this before that loop is fully constructed, so the executor must not
     * be used yet.
     */
    public TransportIoHandler(
            ThreadAwareExecutor executor,
            Delegate delegate,
            PlainSockets sockets,
            LoopSettings settings,
            Counters counters) {
        this.executor = executor;
        this.delegate = delegate;
        this.sockets = sockets;
        rules = settings.rules();
        paths = settings.paths();
        engine = new Engine(executor, new Host(), counters);
        driver = new LoopDriver(engine, delegate, settings.spinTime().toNanos());
        StatusPublisher.retain();
    }

    @Override
    public int run(IoHandlerContext context) {
        return driver.run(context);
    }

    @Override
    public IoRegistration register(IoHandle handle) throws Exception {
        if (!(handle instanceof RdmaIoHandle own)) {
            return delegate.registerChannel(handle);
        }
        Registration registration = new Registration(own);
        registrations.add(registration);
        return registration;
    }

    @Override
    public void wakeup() {
        if (!executor.isExecutorThread(Thread.currentThread())) {
            delegate.wakeUp();
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return RdmaIoHandle.class.isAssignableFrom(handleType) || delegate.isCompatible(handleType);
    }

    @Override
    public void initialize() {
        delegate.initialize();
    }

    @Override
    public void prepareToDestroy() {
        driver.beginShutdown();
        List.copyOf(registrations).forEach(registration -> registration.handle.close());
        // Finish the pending closes now. Netty fires channelInactive from a task, and the loop may reject tasks once
        // this method has returned.
        drainWhile(() -> registrations.stream().anyMatch(registration -> registration.handle.isClosePending()));
        delegate.prepareToDestroy();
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
            delegate.destroy();
            StatusPublisher.release();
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

    /** Returns what chooses the providers of a channel with these options on this loop. */
    ProviderRules rulesFor(OptionTable options) {
        return options.rulesOr(rules);
    }

    PathSettings paths() {
        return paths;
    }

    PlainSockets sockets() {
        return sockets;
    }

    public Delegate delegate() {
        return delegate;
    }

    /** Returns those of our channels that are registered with this loop. */
    public List<Channel> channels() {
        return cores().map(core -> core.channel).toList();
    }

    /** Counts the loop's channels, ours and Netty's. One of ours and its hidden socket count as one. */
    public int channelCount() {
        return delegate.channelCount()
                + (int) cores().filter(core -> !core.hasPlainSocket()).count();
    }

    private Stream<ChannelCore> cores() {
        return List.copyOf(registrations).stream()
                .map(registration -> registration.handle)
                .filter(ChannelCore.class::isInstance)
                .map(ChannelCore.class::cast);
    }

    /**
     * Gives the engine what it needs from the event loop. It is also a handle, so that {@link #setInUse} can register
     * it.
     */
    private final class Host implements Engine.Host, RdmaIoHandle {
        private @Nullable Future<IoRegistration> keepAlive;

        @Override
        public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
            return delegate.watch(fileDescriptor, onReadable);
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

        @Override
        public boolean cancel() {
            if (!valid.getAndSet(false)) {
                return false;
            }
            registrations.remove(this);
            return true;
        }
    }
}
