package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Uninterrupted;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Copies the bytes of any {@link FileRegion} into a frame. A region can only transfer itself to a
 * {@link WritableByteChannel}, so this acts as one that, like a non-blocking socket, accepts only as much as it has
 * room for.
 */
final class FileRegionReader implements WritableByteChannel, FileSink {
    /** A file is read at least this much at a time, since each read is a system call or more. */
    private static final int MIN_READ_BYTES = 64 << 10;

    private @Nullable ByteBuf frame;
    private int room;
    private boolean stalled;
    private boolean detached;

    /** The bytes of the current region that were read beyond what a small frame could take. */
    private @Nullable ByteBuf ahead;

    /** Returns how many of the current region's bytes have yet to be copied into frames. */
    long remaining(FileRegion file) {
        return file.count() - file.transferred() + bytesAhead();
    }

    /** Returns how many bytes the current region counts as transferred, although they are in no frame yet. */
    int bytesAhead() {
        return ahead == null ? 0 : ahead.readableBytes();
    }

    /** Appends up to {@code maxLength} of the region's next bytes to the target. The region may yield none. */
    void read(FileRegion file, ByteBuf target, int maxLength) throws IOException {
        if (ahead == null && (maxLength >= MIN_READ_BYTES || remaining(file) <= maxLength)) {
            fill(file, target, maxLength);
            return;
        }
        ByteBuf bytes = ahead != null ? ahead : readAhead(file);
        target.writeBytes(bytes, Math.min(maxLength, bytes.readableBytes()));
        if (!bytes.isReadable()) {
            discard();
        }
    }

    private ByteBuf readAhead(FileRegion file) throws IOException {
        ByteBuf bytes = ByteBufAllocator.DEFAULT.directBuffer(MIN_READ_BYTES, MIN_READ_BYTES);
        try {
            fill(file, bytes, MIN_READ_BYTES);
        } catch (IOException | RuntimeException | Error e) {
            bytes.release();
            throw e;
        }
        ahead = bytes;
        return bytes;
    }

    /** Tells whether the caller is a region's own {@code transferTo}. */
    boolean isReading() {
        return frame != null;
    }

    /** Frees the bytes that were read ahead, and fails a read that is under way. */
    void detach() {
        detached = true;
        discard();
    }

    private void discard() {
        ReferenceCountUtil.release(ahead);
        ahead = null;
    }

    private void fill(FileRegion file, ByteBuf target, int maxLength) throws IOException {
        frame = target;
        room = maxLength;
        try {
            int start = target.writerIndex();
            Uninterrupted.call(() -> transfer(file, target));
            checkAttached();
            stalled |= target.writerIndex() == start;
        } finally {
            frame = null;
        }
    }

    private void checkAttached() throws ClosedChannelException {
        if (detached) {
            throw new ClosedChannelException();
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
    public int write(ByteBuffer source) throws ClosedChannelException {
        checkAttached();
        int length = Math.min(room, source.remaining());
        requireNonNull(frame, "the region wrote after transferTo returned")
                .writeBytes(source.slice(source.position(), length));
        source.position(source.position() + length);
        room -= length;
        return length;
    }

    @Override
    public long transferFrom(FileChannel file, long position, long count) throws IOException {
        checkAttached();
        ByteBuf target = requireNonNull(frame, "the region wrote after transferTo returned");
        int length =
                Math.max(0, file.read(target.nioBuffer(target.writerIndex(), (int) Math.min(room, count)), position));
        target.writerIndex(target.writerIndex() + length);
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
