package dev.nettyrdma.carrier;

import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** The incoming direction of a {@link Carrier}: the bytes that have arrived, and the user events between them. */
public interface CarrierInput {
    /** Tells whether bytes or events are waiting to be read. */
    boolean hasInput();

    /** Takes the oldest input if that is a user event, and otherwise returns null. Ask this before each read. */
    @Nullable
    Object readEvent();

    /** Takes the oldest bytes, in the buffer that holds them. The caller must release it. */
    @Nullable
    ByteBuf read();

    /** Copies as many of the oldest bytes as the target has room for. */
    void readInto(ByteBuf target);

    /** Asks for more input if none is waiting and the channel wants some. Call this when there is nothing left to read. */
    void requestMore();

    /** Drops the input that is waiting, and all that arrives from now on. */
    void shutdown();

    /**
     * Tells whether the peer has sent its last byte. Ask this before {@link Carrier#failure} and {@link #hasInput}: another
     * loop may be adding input, and in the other order the last bytes could slip in between the two questions.
     */
    boolean hasEnded();
}
