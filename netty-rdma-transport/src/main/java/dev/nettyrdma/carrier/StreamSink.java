package dev.nettyrdma.carrier;

import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/**
 * Stands for a channel towards its {@link Stream}. It is apart from the {@link StreamCarrier} because the stream needs it
 * during the handshake, before there is a connection to carry the channel.
 */
public final class StreamSink implements Sink {
    private static final int MIN_WINDOW = 4 << 10;

    /** The channel that is served. It changes to the twin if the channel moves to another loop. */
    CarrierOwner owner;

    /** Set while the channel is not registered, and so must not be called. */
    boolean suspended;

    public StreamSink(CarrierOwner owner) {
        this.owner = owner;
    }

    /** Returns how many unread bytes the peer may have outstanding, which {@code SO_RCVBUF} sets. */
    public int window() {
        return Math.max(MIN_WINDOW, owner.config().getReceiveBufferSize());
    }

    @Override
    public boolean isReading() {
        return !suspended && owner.isReading();
    }

    @Override
    public ByteBufAllocator allocator() {
        return owner.config().getAllocator();
    }

    /** What waits for a paused reader may wait long, so it is kept out of registered memory. */
    @Override
    public ByteBuf allocate(int capacity) {
        ByteBufAllocator allocator = allocator();
        return allocator == owner.config().registeredAllocator() && !isReading()
                ? ByteBufAllocator.DEFAULT.directBuffer(capacity)
                : allocator.directBuffer(capacity);
    }
}
