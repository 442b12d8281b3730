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
    /** What {@link #register} returns for a buffer that the device cannot be given now. */
    long REFUSED = -1;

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

    /**
     * Tells whether a buffer is large enough to be worth sending without a copy, and lies in memory that allows it. This
     * changes nothing, so it may be asked about any buffer at any time.
     */
    boolean canSendInPlace(ByteBuf buffer);

    /**
     * Makes a buffer that passed {@link #canSendInPlace} known to the device, unless it is already.
     *
     * @return the descriptor to send it with, or {@link #REFUSED} if memory is short and the buffer must be copied
     */
    long register(ByteBuf buffer);

    /** Sends a buffer from {@link #newFrame}, and takes it back. */
    void send(ByteBuf frame);

    /**
     * Sends a frame whose payload continues in a range of another buffer, the tail, without copying that. The link retains
     * the tail until the send has finished.
     *
     * @param descriptor what {@link #register} returned for the tail
     */
    void send(ByteBuf frame, ByteBuf tail, int index, int length, long descriptor);

    /** Disconnects at once and frees what the link holds, an unsent frame too. It calls the stream no more. */
    void close();
}
