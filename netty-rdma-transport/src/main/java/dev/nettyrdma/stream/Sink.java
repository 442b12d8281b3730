package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/** What a stream must know of its reader to keep received bytes for it. */
public interface Sink {
    /** Tells whether the reader will take what arrives now. */
    boolean isReading();

    /** Returns the allocator that the reader expects its buffers to name. */
    ByteBufAllocator allocator();

    /** Returns a buffer to copy received bytes into. */
    ByteBuf allocate(int capacity);
}
