package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import org.jspecify.annotations.Nullable;

/** Has any {@link FileRegion} write into a frame, as it would into a non-blocking socket with that much room. */
final class FileRegionReader implements WritableByteChannel {
    private @Nullable ByteBuf frame;
    private int room;
    private boolean stalled;

    void read(FileRegion file, ByteBuf target, int maxLength) throws IOException {
        frame = target;
        room = maxLength;
        try {
            file.transferTo(this, file.transferred());
            stalled |= room == maxLength;
        } finally {
            frame = null;
        }
    }

    /** Tells whether a read has yielded nothing since the last call. */
    boolean checkStalled() {
        boolean result = stalled;
        stalled = false;
        return result;
    }

    @Override
    public int write(ByteBuffer source) {
        int length = Math.min(room, source.remaining());
        requireNonNull(frame, "the region wrote after transferTo returned")
                .writeBytes(source.slice(source.position(), length));
        source.position(source.position() + length);
        room -= length;
        return length;
    }

    @Override
    public boolean isOpen() {
        return true;
    }

    @Override
    public void close() {
        // The connection is not the region's to close.
    }
}
