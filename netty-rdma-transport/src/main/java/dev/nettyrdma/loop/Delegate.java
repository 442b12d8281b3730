package dev.nettyrdma.loop;

import static java.util.Objects.requireNonNull;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoRegistration;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Wraps one of Netty's own handlers, in which the loop sleeps. That handler watches the file descriptors of libfabric's
 * queues, and serves any of its own channels that are registered with the same loop. It is epoll's, unless the agent has
 * found a loop that uses NIO. Only {@link #wakeUp}, {@link #isCompatible} and {@link #channelCount} may be called from
 * other threads.
 */
public abstract class Delegate {
    private static final long NO_DEADLINE = -1;

    private final IoHandler handler;
    private final Context context = new Context();

    /**
     * Records that another thread has asked for a wake-up. Netty's epoll handler drops a wake-up that comes while it is
     * not blocked, so a spinning loop would otherwise miss it.
     */
    private volatile boolean woken;

    /** The number of registered channels. Any thread may cancel a registration. */
    private final AtomicInteger channels = new AtomicInteger();

    /**
     * The events on libfabric's descriptors in the current run. They are left out of the result, because the turn that
     * follows counts the queues' entries.
     */
    private int queueEvents;

    protected Delegate(IoHandler handler) {
        this.handler = handler;
    }

    /** Starts to watch a descriptor that libfabric owns. The callback runs for as long as that is readable. */
    protected abstract Engine.Watch newWatch(int fileDescriptor, Runnable onReadable) throws Exception;

    /** Returns what a channel gets in place of the handler's own registration. */
    protected IoRegistration adapt(IoRegistration registration) {
        return registration;
    }

    /** Returns the shortest time for which the handler can sleep. Asked for less, it would return at once. */
    protected long shortestSleepNanos() {
        return 0;
    }

    public final IoHandler handler() {
        return handler;
    }

    /** Handles the descriptors that are ready, without blocking, and returns the number of events on channels. */
    int poll(IoHandlerContext loop) {
        return run(loop, false);
    }

    /**
     * Like {@link #poll}, but first sleeps until a descriptor is ready, a task arrives or a timer of the loop is due.
     */
    int await(IoHandlerContext loop) {
        return run(loop, true);
    }

    /** Like {@link #await}, but also wakes at the given deadline, which is a {@link System#nanoTime} value. */
    int awaitUntil(IoHandlerContext loop, long deadlineNanos, long nowNanos) {
        if (deadlineNanos - nowNanos < shortestSleepNanos()) {
            Uninterrupted.park(Math.min(deadlineNanos - nowNanos, loop.delayNanos(nowNanos)));
            return poll(loop);
        }
        deadlineNanos += shortestSleepNanos(); // Such a handler rounds its timeout, and must not wake early.
        context.hasOwnDeadline =
                loop.deadlineNanos() == NO_DEADLINE || deadlineNanos - nowNanos < loop.delayNanos(nowNanos);
        context.ownDeadlineNanos = deadlineNanos;
        int events = run(loop, true);
        context.hasOwnDeadline = false;
        return events;
    }

    private int run(IoHandlerContext loop, boolean mayBlock) {
        context.loop = loop;
        context.mayBlock = mayBlock;
        queueEvents = 0;
        return Math.max(0, handler.run(context) - queueEvents);
    }

    public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
        try {
            Engine.Watch watch = newWatch(fileDescriptor, () -> {
                queueEvents++;
                onReadable.run();
            });
            watch.setMuted(false);
            return watch;
        } catch (Exception e) {
            throw new IOException("cannot watch a queue of libfabric's: " + e.getMessage(), e);
        }
    }

    public IoRegistration registerChannel(IoHandle handle) throws Exception {
        IoRegistration registration = handler.register(handle);
        channels.incrementAndGet();
        return new ChannelRegistration(adapt(registration), channels::decrementAndGet);
    }

    /** Returns how many of the handler's own channels are registered with this loop. */
    public int channelCount() {
        return channels.get();
    }

    boolean hasChannels() {
        return channelCount() > 0;
    }

    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return handler.isCompatible(handleType);
    }

    /** Ends the loop's spin or sleep. Threads other than the loop's call this. */
    public void wakeUp() {
        if (!woken) {
            woken = true;
        }
        handler.wakeup();
    }

    boolean isWoken() {
        return woken;
    }

    /** Clears a pending wake-up. Call this as the loop returns to its tasks, which is what the wake-up asked for. */
    void clearWakeUp() {
        if (woken) {
            woken = false;
        }
    }

    public void initialize() {
        handler.initialize();
    }

    /** Closes the handler's channels, and ends every watch. */
    public void prepareToDestroy() {
        handler.prepareToDestroy();
    }

    public void destroy() {
        handler.destroy();
    }

    /**
     * The loop's context as passed to Netty's handler. It can forbid blocking, and can replace the loop's next
     * deadline with an earlier one of the engine's.
     */
    private final class Context implements IoHandlerContext {
        @Nullable
        IoHandlerContext loop;

        boolean mayBlock;
        boolean hasOwnDeadline;
        long ownDeadlineNanos;

        @Override
        public boolean canBlock() {
            return mayBlock && !woken && requireNonNull(loop).canBlock();
        }

        @Override
        public long delayNanos(long nowNanos) {
            // A delay of 0 would disarm epoll's timer, so an overdue deadline becomes 1 ns.
            return hasOwnDeadline
                    ? Math.max(1, ownDeadlineNanos - nowNanos)
                    : requireNonNull(loop).delayNanos(nowNanos);
        }

        /**
         * Returns a value that identifies the deadline. Netty's handler only compares it with the previous one, to see
         * whether its timer needs setting, so the clock's origin does not matter. The low bit of our own deadline is
         * cleared so that it can never equal {@code NO_DEADLINE}.
         */
        @Override
        public long deadlineNanos() {
            return hasOwnDeadline
                    ? ownDeadlineNanos & ~1L
                    : requireNonNull(loop).deadlineNanos();
        }

        @Override
        public boolean shouldReportActiveIoTime() {
            return requireNonNull(loop).shouldReportActiveIoTime();
        }

        @Override
        public void reportActiveIoTime(long activeNanos) {
            requireNonNull(loop).reportActiveIoTime(activeNanos);
        }
    }
}
