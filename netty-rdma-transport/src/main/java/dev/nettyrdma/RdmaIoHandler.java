package dev.nettyrdma;

import dev.nettyrdma.link.Engine;
import dev.nettyrdma.stream.Counter;
import dev.nettyrdma.stream.Counters;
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
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Polls libfabric's queues for one event loop: {@code new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory())}.
 * After activity it spins for a short while, then sleeps in Netty's epoll, so epoll channels can share the loop.
 */
public final class RdmaIoHandler implements IoHandler {
    private static final System.Logger LOGGER = System.getLogger(RdmaIoHandler.class.getName());

    // Looking at the descriptors is a system call, so a loop that is polling does it only this often.
    private static final long DESCRIPTOR_INTERVAL_NANOS = TimeUnit.MICROSECONDS.toNanos(250);
    private static final long DESCRIPTOR_INTERVAL_WITH_CHANNELS_NANOS = TimeUnit.MICROSECONDS.toNanos(20);

    private static final long MIN_COOLING_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long SHUTDOWN_POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
    private static final long SHUTDOWN_DRAIN_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final ThreadAwareExecutor executor;
    private final RdmaConfig config;
    private final Counters counters;
    private final Descriptors descriptors;
    private final Engine engine;
    private final SpinPolicy spinPolicy;
    private final long coolingNanos;
    private final Set<Registration> registrations = new LinkedHashSet<>();

    private long lastDescriptorPollNanos = System.nanoTime();
    private long lastCoolingNanos = lastDescriptorPollNanos;
    private boolean expectsMore;
    private boolean shuttingDown;

    private RdmaIoHandler(ThreadAwareExecutor executor, RdmaConfig config, Counters counters) {
        this.executor = executor;
        this.config = config;
        this.counters = counters;
        descriptors = new Descriptors(executor);
        engine = new Engine(executor, new Host(), counters);
        spinPolicy = new SpinPolicy(config.spinTime().toNanos());
        coolingNanos = Math.max(MIN_COOLING_NANOS, config.spinTime().toNanos());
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
        try {
            return pollSpinOrSleep(context);
        } catch (RuntimeException e) {
            // It would end the loop, with all its channels. The pause keeps a lasting fault from filling the log.
            LOGGER.log(System.Logger.Level.WARNING, "Unexpected exception in the event loop", e);
            LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
            return 0;
        }
    }

    private int pollSpinOrSleep(IoHandlerContext context) {
        if (shuttingDown) {
            engine.activateAll();
        }
        expectsMore |= engine.hasBacklog();
        long nowNanos = System.nanoTime();
        int work = poll(context, nowNanos);
        if (work == 0 && expectsMore && engine.isPolling() && mayWait(context)) {
            work = spin(context, nowNanos);
        }
        if (work == 0 && mayWait(context) && engine.prepareToSleep()) {
            work = sleep(context);
        }
        expectsMore |= work > 0;
        descriptors.clearWakeUp();
        return work;
    }

    private boolean mayWait(IoHandlerContext context) {
        return !engine.hasBacklog() && !descriptors.isWoken() && context.canBlock();
    }

    private int poll(IoHandlerContext context, long nowNanos) {
        int work = turn(context, nowNanos);
        long interval = descriptors.hasChannels() ? DESCRIPTOR_INTERVAL_WITH_CHANNELS_NANOS : DESCRIPTOR_INTERVAL_NANOS;
        if (engine.isPolling() ? nowNanos - lastDescriptorPollNanos >= interval : work > 0 || !mayWait(context)) {
            lastDescriptorPollNanos = nowNanos;
            if (nowNanos - lastCoolingNanos >= coolingNanos) {
                lastCoolingNanos = nowNanos;
                engine.armIdleQueues();
            }
            work += descriptors.poll(context);
            work += turn(context, System.nanoTime());
        }
        return work;
    }

    private int turn(IoHandlerContext context, long nowNanos) {
        boolean busy = engine.hasBacklog();
        int work = engine.turn(nowNanos);
        counters.increment(Counter.POLLS);
        if ((busy || work > 0) && context.shouldReportActiveIoTime()) {
            context.reportActiveIoTime(System.nanoTime() - nowNanos);
        }
        return work;
    }

    private int spin(IoHandlerContext context, long startNanos) {
        long spinNanos = spinPolicy.nextSpinNanos(startNanos);
        for (long nowNanos = startNanos; nowNanos - startNanos < spinNanos; ) {
            nowNanos = pause(startNanos);
            int work = poll(context, nowNanos);
            if (work > 0 || !mayWait(context)) {
                spinPolicy.onHit();
                return work;
            }
        }
        if (spinNanos > 0) {
            spinPolicy.onMiss();
        }
        expectsMore = false;
        return 0;
    }

    /** Goes between two polls, and returns the time. */
    @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on what the scheduler makes of the yield.
    private long pause(long startNanos) {
        long nowNanos = System.nanoTime();
        if (!spinPolicy.shouldYield(startNanos, nowNanos)) {
            return nowNanos;
        }
        Thread.yield();
        long afterNanos = System.nanoTime();
        spinPolicy.onYielded(nowNanos, afterNanos);
        return afterNanos;
    }

    private int sleep(IoHandlerContext context) {
        counters.increment(Counter.SLEEPS);
        long nowNanos = System.nanoTime();
        int work;
        if (engine.isInUse()) {
            long deadlineNanos = shuttingDown ? nowNanos + SHUTDOWN_POLL_NANOS : engine.nextTurnNanos();
            work = descriptors.awaitUntil(context, deadlineNanos, nowNanos);
        } else {
            work = descriptors.await(context);
        }
        lastDescriptorPollNanos = System.nanoTime();
        spinPolicy.onSlept(lastDescriptorPollNanos - nowNanos);
        return work + turn(context, lastDescriptorPollNanos);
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
        shuttingDown = true;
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
            engine.activateAll();
            List.copyOf(registrations).forEach(registration -> registration.handle.continueClose());
            if (engine.turn(System.nanoTime()) == 0) {
                LockSupport.parkNanos(SHUTDOWN_POLL_NANOS);
            }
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
