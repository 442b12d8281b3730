package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import org.jspecify.annotations.Nullable;

/**
 * A reliable, ordered path for frames, which also supplies their buffers. It is all that a {@link Stream} knows of
 * libfabric, so tests can replace it. Only the connection's event loop uses it.
 *
 * <p>A link calls {@link Leg#onFrame} for each posted receive that was filled, and {@link Leg#onSent} for each
 * finished send. It makes each kind of call in posting order, and never from inside one of these methods. The methods
 * do not throw: a link that breaks delivers what has arrived and then calls {@link Leg#onDisconnect}.
 */
public interface Link {
    /** What {@link #register} returns for a buffer that cannot be registered now. */
    long REFUSED = -1;

    /** Posts a fresh receive buffer. Returns false if there is no memory for one. */
    boolean postReceive(boolean large);

    /** Posts a received frame's buffer again, once the stream is done with it. The link takes ownership. */
    void repostReceive(ByteBuf frame);

    /** Tells whether there is enough memory to let the application keep receive buffers. */
    boolean mayLend();

    /**
     * Turns a received frame into a buffer for the reader, without a copy. The result holds the frame's readable bytes
     * from index 0, and reports the given allocator. The link does not get the buffer back.
     */
    ByteBuf lend(ByteBuf frame, ByteBufAllocator allocator);

    /**
     * Returns an empty send buffer, which may be smaller than wanted but has room for a header and some payload.
     * Returns null only while a send is unfinished or the stream still holds an earlier frame, so the stream can always retry.
     */
    @Nullable
    ByteBuf newFrame(int wantedCapacity);

    /**
     * Tells whether a buffer is large enough to be worth sending without a copy, and lies in memory that allows it.
     * This has no side effects, so it may be called for any buffer at any time.
     *
     * @param isReply whether the peer has sent bytes since this end last did
     */
    boolean canSendInPlace(ByteBuf buffer, boolean isReply);

    /**
     * Registers the memory of a buffer that passed {@link #canSendInPlace}, unless it is registered already.
     *
     * @return the descriptor to send it with, or {@link #REFUSED} if memory is short and the buffer must be copied
     */
    long register(ByteBuf buffer);

    /**
     * Returns from how many pieces of memory one frame can be gathered. Each attached range is a piece, and so is each run
     * of the frame's own bytes.
     */
    int maxPieces();

    /**
     * Makes a range of another buffer part of the frame, after the bytes that the frame has so far, without copying it.
     * The link retains that buffer until the send has finished. No other link may be used until the frame is sent.
     *
     * @param descriptor what {@link #register} returned for the buffer
     */
    void attach(ByteBuf frame, ByteBuf buffer, int index, int length, long descriptor);

    /**
     * Sends a buffer from {@link #newFrame}, with whatever is attached to it. The link takes over one reference, and leaves
     * the bytes alone for as long as the stream holds another.
     */
    void send(ByteBuf frame);

    /**
     * Disconnects without waiting for sends, and frees the link's buffers, including one from {@link #newFrame} that
     * was not sent. The link makes no further calls to the stream, and no longer reads an attached buffer.
     */
    void close();
}
