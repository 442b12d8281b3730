package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Supplies the bytes that wait to be sent, as a sequence of pieces such as buffers and file regions. The other methods
 * may be called only after {@link #hasData} has returned true.
 */
public interface Source {
    /** Moves to the next piece if the current one is used up, and tells whether there is one. */
    boolean hasData();

    /** Returns the total number of waiting bytes if that is cheap to find, and otherwise {@link Integer#MAX_VALUE}. */
    int sizeHint();

    /** Returns how many of the writer's messages have been consumed whole. It may be called at any time, and wraps. */
    default int takenMessages() {
        return 0;
    }

    /** Returns the buffer that the current piece is in, or null if it can only be copied. */
    @Nullable
    ByteBuf buffer();

    /** Returns where in {@link #buffer} the next byte is. */
    int index();

    /** Returns how many bytes of {@link #buffer} are left. */
    int remaining();

    /**
     * Tells whether the writer has given {@link #buffer} away, so that a reference to it keeps its bytes as they are even
     * after the write has completed. Ask before taking any reference.
     */
    default boolean isGivenAway() {
        return false;
    }

    /** Consumes bytes of {@link #buffer} without copying them. */
    void skip(int length);

    /** Consumes up to this many bytes by appending them to the frame. A file region may yield none for now. */
    void copyTo(ByteBuf frame, int maxLength) throws IOException;
}
