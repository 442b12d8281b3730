package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The bytes that wait to be sent, as a sequence of pieces. The other methods follow a true {@link #hasData}. */
public interface Source {
    /** Moves to the next piece if the current one is used up, and tells whether there is one. */
    boolean hasData();

    /** Returns how much waits in all if that is known cheaply, else {@link Integer#MAX_VALUE}. */
    int sizeHint();

    /** Returns the buffer that the current piece is in, or null if it can only be copied. */
    @Nullable
    ByteBuf buffer();

    /** Returns where in {@link #buffer} the next byte is. */
    int index();

    /** Returns how many bytes of {@link #buffer} are left. */
    int remaining();

    /** Takes bytes of {@link #buffer} without copying them. */
    void skip(int length);

    /** Takes up to this many bytes, appending them to the frame. A file may yield none for now. */
    void copyTo(ByteBuf frame, int maxLength) throws IOException;
}
