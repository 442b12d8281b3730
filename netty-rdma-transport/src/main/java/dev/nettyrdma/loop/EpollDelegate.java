package dev.nettyrdma.loop;

import static java.util.Objects.requireNonNull;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.unix.FileDescriptor;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Wraps Netty's epoll handler, in which the loop sleeps. That handler watches the file descriptors of libfabric's
 * queues, and serves any ordinary epoll channels that are registered with the same loop. Only {@link #wakeUp} and
 * {@link #isCompatible} may be called from other threads.
 */
public final class EpollDelegate {
    private static final long NO_DEADLINE = -1;

    private final IoHandler epoll;
    private final Context context = new Context();

    /**
     * Records that another thread has asked for a wake-up. Netty's epoll handler drops a wake-up that comes while it is
     * not blocked, so a spinning loop would otherwise miss it.
     */
    private volatile boolean woken;

    /** The number of registered epoll channels. Any thread may cancel a registration. */
    private final AtomicInteger channels = new AtomicInteger();

    /**
     * The events on libfabric's descriptors in the current run. They are left out of the result, because the turn that
     * follows counts the queues' entries.
     */
    private int queueEvents;

    public EpollDelegate(ThreadAwareExecutor executor) {
        epoll = EpollIoHandler.newFactory().newHandler(executor);
    }

    /** Handles the descriptors that are ready, without blocking, and returns the number of events on epoll channels. */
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
        return Math.max(0, epoll.run(context) - queueEvents);
    }

    public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
        try {
            Watch watch = new Watch(epoll.register(new QueueHandle(new FileDescriptor(fileDescriptor), onReadable)));
            watch.setMuted(false);
            return watch;
        } catch (Exception e) {
            throw new IOException("cannot watch a queue of libfabric's: " + e.getMessage(), e);
        }
    }

    public IoRegistration registerChannel(IoHandle handle) throws Exception {
        IoRegistration registration = epoll.register(handle);
        channels.incrementAndGet();
        return new ChannelRegistration(registration, channels::decrementAndGet);
    }

    /** Tells whether an epoll channel is registered with this loop. */
    boolean hasChannels() {
        return channels.get() > 0;
    }

    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return epoll.isCompatible(handleType);
    }

    /** Ends the loop's spin or sleep. Threads other than the loop's call this. */
    public void wakeUp() {
        if (!woken) {
            woken = true;
        }
        epoll.wakeup();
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
        epoll.initialize();
    }

    /** Closes the epoll channels, and ends every watch. */
    public void prepareToDestroy() {
        epoll.prepareToDestroy();
    }

    public void destroy() {
        epoll.destroy();
    }

    private record Watch(IoRegistration registration) implements Engine.Watch {
        @Override
        public void setMuted(boolean muted) {
            // Muting asks for errors only. Given no events at all, Netty would remove the descriptor from epoll.
            registration.submit(muted ? EpollIoOps.EPOLLERR : EpollIoOps.EPOLLIN);
        }

        @Override
        public void cancel() {
            registration.cancel();
        }
    }

    private final class QueueHandle implements EpollIoHandle {
        private final FileDescriptor descriptor;
        private final Runnable onReadable;

        QueueHandle(FileDescriptor descriptor, Runnable onReadable) {
            this.descriptor = descriptor;
            this.onReadable = onReadable;
        }

        @Override
        public FileDescriptor fd() {
            return descriptor;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            queueEvents++;
            onReadable.run();
        }

        @Override
        public void close() {
            // libfabric owns the descriptor, and closes it with its queue.
        }
    }

    /**
     * The loop's context as passed to Netty's epoll handler. It can forbid blocking, and can replace the loop's next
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
