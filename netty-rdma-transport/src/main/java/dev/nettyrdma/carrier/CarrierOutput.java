package dev.nettyrdma.carrier;

import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import java.io.IOException;

/**
 * The outgoing direction of a {@link Carrier}. A written byte is first <em>taken</em> from the channel's flushed messages.
 * It is <em>released</em> once the carrier has no more need of the buffer that it came in, and only then may the write's
 * promise complete.
 */
public interface CarrierOutput {
    /** Takes as many bytes as can be sent now. The owner is called when there is room for more. */
    void write(Source source) throws IOException;

    /** Takes the last bytes before a close or a half-close: as many as can be delivered even if the peer never reads. */
    void writeLast(Source source) throws IOException;

    /** Tells whether a frame is open for further small writes. If so, the owner is called once it has been sent. */
    default boolean isMerging() {
        return false;
    }

    /** Copies a whole buffer into the open frame, as {@link #write} would. Returns false if it does not fit. */
    default boolean merge(ByteBuf buffer) {
        return false;
    }

    /** Tells whether the bytes taken will soon be released even if the peer is not reading, so that a close can wait. */
    boolean releasesPromptly();

    /** Returns how many bytes have been taken since the connection began. */
    long takenBytes();

    /** Returns how many of the bytes taken have been released. */
    long releasedBytes();

    /** Tells the peer that no byte follows those already taken. */
    void shutdown();
}
