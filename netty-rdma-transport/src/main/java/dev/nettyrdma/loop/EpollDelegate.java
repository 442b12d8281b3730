package dev.nettyrdma.loop;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandler;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.unix.FileDescriptor;

/** Lets a loop sleep in Netty's epoll handler. */
public final class EpollDelegate extends Delegate {
    public EpollDelegate(IoHandler epoll) {
        super(epoll);
    }

    @Override
    protected Engine.Watch newWatch(int fileDescriptor, Runnable onReadable) throws Exception {
        return new Watch(handler().register(new QueueHandle(new FileDescriptor(fileDescriptor), onReadable)));
    }

    @Override
    protected IoRegistration adapt(IoRegistration registration) {
        return new EpollRegistration(registration);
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

    private record QueueHandle(FileDescriptor fd, Runnable onReadable) implements EpollIoHandle {
        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            onReadable.run();
        }

        @Override
        public void close() {
            // libfabric owns the descriptor, and closes it with its queue.
        }
    }
}
