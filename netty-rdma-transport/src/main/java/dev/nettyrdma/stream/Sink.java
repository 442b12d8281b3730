package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/** Describes the reader to a {@link Stream}, which needs that to decide how to store received bytes. */
public interface Sink {
    /** Tells whether the application is reading. Bytes for a paused reader may wait long, so they are never lent. */
    boolean isReading();

    /** Returns the allocator that a lent buffer should report from {@link ByteBuf#alloc}. */
    ByteBufAllocator allocator();

    /** Returns a buffer to copy received bytes into. */
    ByteBuf allocate(int capacity);
}
