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
import org.jspecify.annotations.Nullable;

/** The file descriptors of a loop, in Netty's own epoll handler: libfabric's, and those of any epoll channels. */
public final class EpollDelegate {
    private static final long NO_DEADLINE = -1;

    private final IoHandler epoll;
    private final Context context = new Context();

    /** Epoll drops a wake-up that comes while it is not blocked, as it is not while the loop spins. */
    private volatile boolean woken;

    private boolean hasChannels;
    private int ownEvents;

    public EpollDelegate(ThreadAwareExecutor executor) {
        epoll = EpollIoHandler.newFactory().newHandler(executor);
    }

    /** Handles what is ready, and returns the number of events on channels. */
    int poll(IoHandlerContext loop) {
        return run(loop, false);
    }

    /** Like {@link #poll}, but first sleeps until an event, a task or a timer of the loop. */
    int await(IoHandlerContext loop) {
        return run(loop, true);
    }

    /** Like {@link #await}, with a further deadline on the scale of {@link System#nanoTime}. */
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
        ownEvents = 0;
        return Math.max(0, epoll.run(context) - ownEvents);
    }

    public Engine.Watch watch(int fileDescriptor, Runnable onReadable) throws IOException {
        try {
            Watch watch = new Watch(epoll.register(new Handle(new FileDescriptor(fileDescriptor), onReadable)));
            watch.setMuted(false);
            return watch;
        } catch (Exception e) {
            throw new IOException("cannot watch a queue of libfabric's: " + e.getMessage(), e);
        }
    }

    public IoRegistration registerChannel(IoHandle handle) throws Exception {
        hasChannels = true;
        return epoll.register(handle);
    }

    /** Tells whether an epoll channel has ever been here. */
    boolean hasChannels() {
        return hasChannels;
    }

    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return epoll.isCompatible(handleType);
    }

    /** For any other thread. */
    public void wakeUp() {
        if (!woken) {
            woken = true;
        }
        epoll.wakeup();
    }

    boolean isWoken() {
        return woken;
    }

    /** The loop is returning to its tasks, which is all that a wake-up asks for. */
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
            // Given no events at all, Netty would take the descriptor out of its set.
            registration.submit(muted ? EpollIoOps.EPOLLERR : EpollIoOps.EPOLLIN);
        }

        @Override
        public void cancel() {
            registration.cancel();
        }
    }

    private final class Handle implements EpollIoHandle {
        private final FileDescriptor descriptor;
        private final Runnable onReadable;

        Handle(FileDescriptor descriptor, Runnable onReadable) {
            this.descriptor = descriptor;
            this.onReadable = onReadable;
        }

        @Override
        public FileDescriptor fd() {
            return descriptor;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            ownEvents++;
            onReadable.run();
        }

        @Override
        public void close() {
            // The descriptor is libfabric's.
        }
    }

    /** The loop's context as epoll is to see it. */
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
            // To epoll's timer, a delay of 0 means none.
            return hasOwnDeadline
                    ? Math.max(1, ownDeadlineNanos - nowNanos)
                    : requireNonNull(loop).delayNanos(nowNanos);
        }

        /** Epoll only compares this with the last one, to see whether its timer needs setting. */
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
