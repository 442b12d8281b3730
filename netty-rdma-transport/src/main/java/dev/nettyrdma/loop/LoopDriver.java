package dev.nettyrdma.loop;

import io.netty.channel.IoHandlerContext;
import java.util.concurrent.TimeUnit;

/**
 * Decides when an event loop polls, spins and sleeps. Each {@link #run} gives the {@link Engine} a turn. If that finds
 * nothing, the loop spins for as long as the {@link SpinPolicy} allows, then arms its queues and sleeps in epoll. While
 * the engine holds nothing, a run is just one of the {@link Delegate}. Only the loop's thread uses this.
 */
public final class LoopDriver {
    private static final System.Logger LOGGER = System.getLogger(LoopDriver.class.getName());

    // Looking at the descriptors is a system call, so a loop that is polling its queues does it only this often.
    private static final long EPOLL_INTERVAL_NANOS = TimeUnit.MICROSECONDS.toNanos(250);
    private static final long EPOLL_INTERVAL_WITH_CHANNELS_NANOS = TimeUnit.MICROSECONDS.toNanos(20);

    private static final long MIN_IDLE_CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long SHUTDOWN_POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    private final Engine engine;
    private final Delegate delegate;
    private final SpinPolicy spinPolicy;

    /** How often a busy loop arms the queues that have fallen idle, so that it stops polling them. */
    private final long idleCheckNanos;

    private long lastEpollNanos = System.nanoTime();
    private long lastIdleCheckNanos = lastEpollNanos;

    /** Set by any activity, and cleared by a spin that finds nothing. The loop spins only while this is set. */
    private boolean recentlyActive;

    private boolean shuttingDown;

    public LoopDriver(Engine engine, Delegate delegate, long spinNanos) {
        this.engine = engine;
        this.delegate = delegate;
        spinPolicy = new SpinPolicy(spinNanos);
        idleCheckNanos = Math.max(MIN_IDLE_CHECK_NANOS, spinNanos);
    }

    /** Does the work of {@code IoHandler.run}, and returns the number of I/O events. */
    public int run(IoHandlerContext context) {
        try {
            boolean needsEngine = engine.isInUse() || engine.hasPendingWork() || shuttingDown;
            return needsEngine ? pollSpinOrSleep(context) : runDelegateAlone(context);
        } catch (RuntimeException e) {
            // Rethrowing would end the loop and all its channels. The pause keeps a lasting fault from flooding the
            // log.
            LOGGER.log(System.Logger.Level.WARNING, "Unexpected exception in the event loop", e);
            Uninterrupted.park(TimeUnit.SECONDS.toNanos(1));
            return 0;
        }
    }

    private int runDelegateAlone(IoHandlerContext context) {
        engine.counters().increment(Counter.POLLS);
        if (context.canBlock()) {
            engine.counters().increment(Counter.SLEEPS);
        }
        int work = delegate.await(context);
        delegate.clearWakeUp();
        return work;
    }

    private int pollSpinOrSleep(IoHandlerContext context) {
        if (shuttingDown) {
            engine.activateAll();
        }
        recentlyActive |= engine.hasPendingWork();
        long nowNanos = System.nanoTime();
        int work = poll(context, nowNanos);
        if (work == 0 && recentlyActive && engine.isPolling() && mayWait(context)) {
            work = spin(context, nowNanos);
        }
        if (work == 0 && mayWait(context) && engine.prepareToSleep()) {
            work = sleep(context);
        }
        recentlyActive |= work > 0;
        delegate.clearWakeUp();
        return work;
    }

    /** Tells whether the loop may spin or sleep, because no dispatch, task or wake-up is waiting for it. */
    private boolean mayWait(IoHandlerContext context) {
        return !engine.hasPendingWork() && !delegate.isWoken() && context.canBlock();
    }

    /**
     * Takes a turn, and checks the descriptors without blocking if that is due. While queues are active, it is due at
     * intervals. With none active, it is due unless the loop is about to sleep in epoll anyway.
     */
    private int poll(IoHandlerContext context, long nowNanos) {
        int work = turn(context, nowNanos);
        long interval = delegate.hasChannels() ? EPOLL_INTERVAL_WITH_CHANNELS_NANOS : EPOLL_INTERVAL_NANOS;
        if (engine.isPolling() ? nowNanos - lastEpollNanos >= interval : work > 0 || !mayWait(context)) {
            lastEpollNanos = nowNanos;
            if (nowNanos - lastIdleCheckNanos >= idleCheckNanos) {
                lastIdleCheckNanos = nowNanos;
                engine.completionQueues().armIdle();
            }
            work += delegate.poll(context);
            work += turn(context, System.nanoTime());
        }
        return work;
    }

    private int turn(IoHandlerContext context, long nowNanos) {
        boolean busy = engine.hasPendingWork();
        int work = engine.turn(nowNanos);
        engine.counters().increment(Counter.POLLS);
        if ((busy || work > 0) && context.shouldReportActiveIoTime()) {
            context.reportActiveIoTime(System.nanoTime() - nowNanos);
        }
        return work;
    }

    private int spin(IoHandlerContext context, long startNanos) {
        long spinNanos = spinPolicy.nextSpinNanos(startNanos);
        for (long nowNanos = startNanos; nowNanos - startNanos < spinNanos; ) {
            nowNanos = maybeYield(startNanos);
            int work = poll(context, nowNanos);
            if (work > 0 || !mayWait(context)) {
                spinPolicy.onHit();
                return work;
            }
        }
        if (spinNanos > 0) {
            spinPolicy.onMiss();
        }
        recentlyActive = false;
        return 0;
    }

    /** Offers the core to other threads between two polls, if the policy asks for that. Returns the time afterwards. */
    @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on what the scheduler makes of the yield.
    private long maybeYield(long startNanos) {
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
        engine.counters().increment(Counter.SLEEPS);
        long nowNanos = System.nanoTime();
        int work;
        if (engine.isInUse()) {
            long deadlineNanos = shuttingDown ? nowNanos + SHUTDOWN_POLL_NANOS : engine.nextTurnNanos();
            work = delegate.awaitUntil(context, deadlineNanos, nowNanos);
        } else {
            work = delegate.await(context);
        }
        lastEpollNanos = System.nanoTime();
        spinPolicy.onSlept(lastEpollNanos - nowNanos);
        return work + turn(context, lastEpollNanos);
    }

    /**
     * Switches to polling every queue at short intervals, because Netty's handler is about to stop watching their
     * descriptors.
     */
    public void beginShutdown() {
        shuttingDown = true;
    }

    /** Takes one turn for a loop that no longer calls {@link #run}, and pauses briefly if that found nothing. */
    public void turnDuringShutdown(Runnable beforeTurn) {
        engine.activateAll();
        beforeTurn.run();
        if (engine.turn(System.nanoTime()) == 0) {
            Uninterrupted.park(SHUTDOWN_POLL_NANOS);
        }
    }
}
