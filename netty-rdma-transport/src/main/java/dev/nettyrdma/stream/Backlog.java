package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Holds a copy of the last bytes of a closing stream, so that their writes can succeed before they are sent. The bytes
 * fit the peer's window, and wait only for slot credits.
 */
final class Backlog implements Source {

    private static final int COPY_STEP_BYTES = 64 << 10;

    private final ByteBuf bytes = Unpooled.buffer(0);

    /** Copies from the source until the byte credit or the cap is reached, or the source yields nothing more. */
    void fill(Source source, long byteCredit) throws IOException {
        long maxBytes = Math.min(byteCredit, Stream.MAX_LAST_BYTES);
        for (int before = -1; size() < maxBytes && size() > before && source.hasData(); ) {
            before = size();
            int length = (int) Math.min(Math.min(COPY_STEP_BYTES, source.sizeHint()), maxBytes - before);
            source.copyTo(bytes.ensureWritable(length), length);
        }
    }

    int size() {
        return bytes.readableBytes();
    }

    @Override
    public boolean hasData() {
        return bytes.isReadable();
    }

    @Override
    public int sizeHint() {
        return size();
    }

    @Override
    public @Nullable ByteBuf buffer() {
        return null;
    }

    @Override
    public int index() {
        return bytes.readerIndex();
    }

    @Override
    public int remaining() {
        return size();
    }

    @Override
    public void skip(int length) {
        bytes.skipBytes(length);
    }

    @Override
    public void copyTo(ByteBuf frame, int maxLength) {
        frame.writeBytes(bytes, Math.min(maxLength, size()));
    }
}
