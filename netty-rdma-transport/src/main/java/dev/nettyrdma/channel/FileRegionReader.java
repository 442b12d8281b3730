package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Uninterrupted;
import io.netty.buffer.ByteBuf;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Copies the bytes of any {@link FileRegion} into a frame. A region can only transfer itself to a
 * {@link WritableByteChannel}, so this acts as one that, like a non-blocking socket, accepts only as much as it has
 * room for.
 */
final class FileRegionReader implements WritableByteChannel {
    private @Nullable ByteBuf frame;
    private int room;
    private boolean stalled;

    /** Appends up to {@code maxLength} of the region's next bytes to the target. The region may yield none. */
    void read(FileRegion file, ByteBuf target, int maxLength) throws IOException {
        frame = target;
        room = maxLength;
        try {
            int start = target.writerIndex();
            Uninterrupted.call(() -> transfer(file, target));
            stalled |= target.writerIndex() == start;
        } finally {
            frame = null;
        }
    }

    /** Takes the fast way if there is one. If that yields nothing, the region's own method throws the reason. */
    private boolean transfer(FileRegion file, ByteBuf target) throws IOException {
        return (file instanceof DefaultFileRegion region
                        && DefaultFileRegions.areReadable()
                        && DefaultFileRegions.read(region, target, room))
                || file.transferTo(this, file.transferred()) > 0;
    }

    /** Tells whether a read has yielded no bytes since the last call of this method. */
    boolean getAndClearStalled() {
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
        // A region that closes its target must not close the connection.
    }
}
