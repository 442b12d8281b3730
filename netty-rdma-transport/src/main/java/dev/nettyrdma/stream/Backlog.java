package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The last bytes of a stream whose writer has gone: they had byte credit, and wait only for slots. */
final class Backlog implements Source {
    /** The peer chooses its window, and must not choose how much we allocate. */
    private static final int MAX_BYTES = 4 << 20;

    private static final int STEP = 64 << 10;

    private final ByteBuf bytes = Unpooled.buffer(0);

    void fill(Source source, long byteCredit) throws IOException {
        long maxBytes = Math.min(byteCredit, MAX_BYTES);
        for (int before = -1; size() < maxBytes && size() > before && source.hasData(); ) {
            before = size();
            int length = (int) Math.min(Math.min(STEP, source.sizeHint()), maxBytes - before);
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
