package dev.nettyrdma.loop;

import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoOps;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * An epoll channel's registration with one of our loops. It reports its end, and keeps the channel's descriptor in the
 * epoll set until then.
 *
 * <p>A channel that has read the end of its input, and has nothing to write, asks for no events. From Netty 4.2.17 to
 * at least 4.2.21 that removes its descriptor from the set for good, so that the next write which has to wait fails with
 * {@code ENOENT}. Here it gets an edge-triggered mask with no events instead. The kernel adds hang-ups and errors to any
 * mask, and the edge keeps those from waking the loop for ever.
 */
final class ChannelRegistration implements IoRegistration {
    private final IoRegistration epoll;
    private final Runnable onCancelled;
    private final AtomicBoolean cancelled = new AtomicBoolean();

    /** Whether the channel has asked for any event yet. Until then Netty keeps an unconnected socket out of the set. */
    private volatile boolean added;

    ChannelRegistration(IoRegistration epoll, Runnable onCancelled) {
        this.epoll = epoll;
        this.onCancelled = onCancelled;
    }

    @Override
    public long submit(IoOps ops) {
        if (!(ops instanceof EpollIoOps events) || events.value() != 0) {
            added = true;
            return epoll.submit(ops);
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
        if (!cancelled.getAndSet(true)) {
            onCancelled.run();
        }
        return epoll.cancel();
    }
}
