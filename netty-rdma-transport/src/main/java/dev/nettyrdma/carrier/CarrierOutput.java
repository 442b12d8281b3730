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
    /**
     * How much a channel may write before its loop serves the others. While the peer keeps up, each write makes room for
     * the next, so a handler such as {@code ChunkedWriteHandler} would otherwise keep the loop to itself.
     */
    int BYTES_PER_TURN = 4 << 20;

    /** What each message counts for against {@link #BYTES_PER_TURN}, on top of its bytes. */
    int MESSAGE_COST = 256;

    /** Takes as many bytes as can be sent now. The owner is notified when there is room for more. */
    void write(Source source) throws IOException;

    /** Takes the last bytes before a close or a half-close: as many as can be delivered even if the peer never reads. */
    void writeLast(Source source) throws IOException;

    /**
     * Takes a small buffer whole, by copying, so that its bytes are released at once. Returns false, having taken
     * nothing, if it must go through {@link #write}.
     */
    default boolean writeWhole(ByteBuf buffer) {
        return false;
    }

    /**
     * Tells whether the bytes taken will soon be released even if the peer is not reading. A close waits for their
     * release only if this is so.
     */
    boolean releasesPromptly();

    /** Returns how many bytes have been taken since the connection began. */
    long takenBytes();

    /** Returns how many of the bytes taken have been released. */
    long releasedBytes();

    /** Ends the output after the bytes already taken, so that the peer reads the end of the stream there. */
    void shutdown();
}
