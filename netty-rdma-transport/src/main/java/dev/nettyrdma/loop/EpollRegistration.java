package dev.nettyrdma.loop;

import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoOps;

/**
 * An epoll channel's registration with one of our loops. It keeps the channel's descriptor in the epoll set until
 * it is cancelled.
 *
 * <p>A channel that has read the end of its input, and has nothing to write, asks for no events. From Netty 4.2.17 to
 * at least 4.2.21 that removes its descriptor from the set for good, so that the next write which has to wait fails with
 * {@code ENOENT}. Here it gets an edge-triggered mask with no events instead. The kernel adds hang-ups and errors to any
 * mask, and the edge keeps those from waking the loop for ever.
 */
final class EpollRegistration implements IoRegistration {
    /** {@code EPOLLET} and {@code EPOLLONESHOT}. */
    private static final int REARMED_BY_A_REPEAT = 3 << 30;

    private final IoRegistration epoll;

    /** Whether the channel has asked for any event yet. Until then Netty keeps an unconnected socket out of the set. */
    private volatile boolean added;

    /** The events that the descriptor is watched for, if those are level-triggered, and otherwise 0. */
    private volatile int watched;

    EpollRegistration(IoRegistration epoll) {
        this.epoll = epoll;
    }

    @Override
    public long submit(IoOps ops) {
        if (!(ops instanceof EpollIoOps events)) {
            return epoll.submit(ops); // This refuses them.
        }
        int mask = events.value();
        if (mask != 0 && mask == watched && epoll.isValid()) {
            return mask; // Netty repeats its mask after a connect, which would cost a system call.
        }
        watched = 0;
        if (mask != 0) {
            added = true;
            long result = epoll.submit(ops);
            watched = (mask & REARMED_BY_A_REPEAT) == 0 ? mask : 0;
            return result;
        }
        return Math.min(0, epoll.submit(added ? EpollIoOps.EPOLLET : ops));
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals")
    public <T> T attachment() {
        return epoll.attachment();
    }

    @Override
    public boolean isValid() {
        return epoll.isValid();
    }

    @Override
    public boolean cancel() {

        return epoll.cancel();
    }
}
