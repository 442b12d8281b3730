package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/**
 * Tells a {@link Stream} what it needs to know about its channel: whether that is reading, how to allocate its
 * buffers, and whether it has more to write. This is separate from {@link StreamCarrier} because a connection needs its sink when it is
 * made, and the carrier needs the connection. It belongs to the home loop.
 */
public final class StreamSink implements Sink, Connection.Writer {
    private static final int MIN_WINDOW = 4 << 10;

    /** The channel that reads the stream. The twin replaces it if the channel moves to another loop. */
    CarrierOwner owner;

    /** Set while the channel is not registered, and so must not be notified. */
    boolean suspended;

    public StreamSink(CarrierOwner owner) {
        this.owner = owner;
    }

    /**
     * Returns the receive window, which {@code SO_RCVBUF} sets: how many bytes the peer may send ahead of our reads.
     */
    public int window() {
        return Math.max(MIN_WINDOW, owner.config().getReceiveBufferSize());
    }

    @Override
    public boolean isReading() {
        return !suspended && owner.isReading();
    }

    @Override
    public boolean hasMore() {
        return !suspended && owner.hasUntakenWrites();
    }

    @Override
    public void writeMore() {
        if (!suspended) {
            owner.offerWrites();
        }
    }

    @Override
    public ByteBufAllocator allocator() {
        return owner.config().getAllocator();
    }

    /**
     * Allocates a buffer to copy received bytes into. While the channel is not reading, the bytes may wait for a long
     * time, so they go into an ordinary direct buffer and do not use up the limited registered memory.
     */
    @Override
    public ByteBuf allocate(int capacity) {
        ByteBufAllocator allocator = allocator();
        return allocator == owner.config().registeredAllocator() && !isReading()
                ? ByteBufAllocator.DEFAULT.directBuffer(capacity)
                : allocator.directBuffer(capacity);
    }
}
