package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import org.jspecify.annotations.Nullable;

/**
 * A reliable, ordered path for frames, and the memory that they live in.
 *
 * <p>A link calls {@link Stream#onFrame} for each posted receive that was filled, and {@link Stream#onSent} for each
 * send, each kind in posting order and never from inside one of these methods. Its methods do not fail: a link that
 * breaks delivers what has arrived and then calls {@link Stream#onDisconnect}.
 */
public interface Link {
    /** Posts a fresh receive buffer. Returns false if there is no memory for one. */
    boolean postReceive(boolean large);

    /** Posts the buffer of a frame that has been dealt with, and takes it back. */
    void repostReceive(ByteBuf frame);

    /** Tells whether there is enough memory to let the application keep receive buffers. */
    boolean mayLend();

    /** Gives up a frame's buffer for good. The result holds the frame's readable bytes, from index 0. */
    ByteBuf lend(ByteBuf frame, ByteBufAllocator allocator);

    /**
     * Returns an empty send buffer, which may be smaller than wanted but holds a header and more. Returns null only
     * while a send is unfinished.
     */
    @Nullable
    ByteBuf newFrame(int wantedCapacity);

    /** Tells whether this buffer can, and is large enough to, be sent without a copy. */
    boolean canSendInPlace(ByteBuf buffer);

    /** Sends a buffer from {@link #newFrame}, and takes it back. */
    void send(ByteBuf frame);

    /** Sends a frame that continues in the buffer just passed to {@link #canSendInPlace}, which is retained meanwhile. */
    void send(ByteBuf frame, ByteBuf tail, int index, int length);

    /** Disconnects at once and frees what the link holds, an unsent frame too. It calls the stream no more. */
    void close();
}
