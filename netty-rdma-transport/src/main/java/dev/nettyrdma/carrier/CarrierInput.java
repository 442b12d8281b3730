package dev.nettyrdma.carrier;

import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** The incoming direction of a {@link Carrier}: the bytes that have arrived, and the user events between them. */
public interface CarrierInput {
    /** Tells whether bytes or events are waiting to be read. */
    boolean hasInput();

    /**
     * Removes and returns the oldest input if that is a user event, and otherwise returns null. Call this before each
     * read, because a read does not go past an event.
     */
    @Nullable
    Object readEvent();

    /**
     * Removes and returns the oldest buffer of received bytes, or null if there is none. The caller must release it.
     */
    @Nullable
    ByteBuf read();

    /** Moves as many of the oldest bytes into the target as it has room for. */
    void readInto(ByteBuf target);

    /** Asks for more input if none is waiting and the channel wants some. Call this when there is nothing left to read. */
    void requestMore();

    /** Drops the input that is waiting, and all that arrives from now on. */
    void shutdown();

    /**
     * Tells whether the peer has sent its last byte, although some may still be unread. Call this before
     * {@link Carrier#failure} and {@link #hasInput}. Another loop may be adding input, and in the other order the last
     * bytes could arrive between the two calls, so that the caller would report the end of the stream without them.
     */
    boolean hasEnded();
}
