package dev.nettyrdma;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.EpollDelegate;
import dev.nettyrdma.loop.LoopDriver;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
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
 * Polls libfabric's queues for one event loop: {@code new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory())}.
 * After activity it spins for a short while, then sleeps in Netty's epoll, so epoll channels can share the loop.
 */
public final class RdmaIoHandler implements IoHandler {

    private static final long SHUTDOWN_DRAIN_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final ThreadAwareExecutor executor;
    private final RdmaConfig config;

    private final EpollDelegate descriptors;
    private final Engine engine;
    private final LoopDriver driver;
    private final Set<Registration> registrations = new LinkedHashSet<>();

    private RdmaIoHandler(ThreadAwareExecutor executor, RdmaConfig config, Counters counters) {
        this.executor = executor;
        this.config = config;

        descriptors = new EpollDelegate(executor);
        engine = new Engine(executor, new Host(), counters);
        driver = new LoopDriver(engine, descriptors, config.spinTime().toNanos());
    }

    /** Returns a factory with the settings that the system properties give. */
    public static Factory newFactory() {
        return newFactory(RdmaConfig.builder().build());
    }

    /** Returns a factory with these settings. */
    public static Factory newFactory(RdmaConfig config) {
        return new Factory(config);
    }

    /** Makes the handlers of a group, and has their counters. */
    public static final class Factory implements IoHandlerFactory {
        private final RdmaConfig config;
        private final RdmaStats stats = new RdmaStats();

        private Factory(RdmaConfig config) {
            this.config = config;
        }

        /** Returns the counters of all the loops made with this factory. */
        public RdmaStats stats() {
            return stats;
        }

        @Override
        public IoHandler newHandler(ThreadAwareExecutor executor) {
            return new RdmaIoHandler(executor, config, stats.addLoop());
        }

        @Override
        public boolean isChangingThreadSupported() {
            return true;
        }
    }

    @Override
    public int run(IoHandlerContext context) {
        return driver.run(context);
    }

    @Override
    public IoRegistration register(IoHandle handle) throws Exception {
        if (!(handle instanceof RdmaIoHandle own)) {
            return descriptors.registerChannel(handle);
        }
        Registration registration = new Registration(own);
        registrations.add(registration);
        own.registered();
        return registration;
    }

    @Override
    public void wakeup() {
        if (!executor.isExecutorThread(Thread.currentThread())) {
            descriptors.wakeUp();
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return RdmaIoHandle.class.isAssignableFrom(handleType) || descriptors.isCompatible(handleType);
    }

    @Override
    public void initialize() {
        descriptors.initialize();
    }

    @Override
    public void prepareToDestroy() {
        driver.beginShutdown();
        List.copyOf(registrations).forEach(registration -> registration.handle.close());
        // channelInactive is fired by a task, and once this returns the loop may take no more.
        drainWhile(() -> registrations.stream().anyMatch(registration -> registration.handle.isClosePending()));
        descriptors.prepareToDestroy();
    }

    @Override
    public void destroy() {
        try {
            prepareToDestroy(); // Netty skips it if the shutdown came while it ran tasks.
            engine.shutDown(System.nanoTime() + SHUTDOWN_DRAIN_NANOS);
            drainWhile(engine::hasParticipants);
            engine.close();
        } finally {
            descriptors.destroy();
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

    RdmaConfig config() {
        return config;
    }

    private final class Host implements Engine.Host, RdmaIoHandle {
        private @Nullable Future<IoRegistration> keepAlive;

        @Override
        public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
            return descriptors.watch(fileDescriptor, onReadable);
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
            return (T) RdmaIoHandler.this;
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
