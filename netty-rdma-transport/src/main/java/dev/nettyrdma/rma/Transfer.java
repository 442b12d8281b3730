package dev.nettyrdma.rma;

import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One read or write of a peer's region. It is posted in pieces, and holds a reference to its buffer until all of them
 * have completed. Any thread may create it; once submitted, it belongs to the connection's loop.
 */
public final class Transfer {
    final Region.Key key;

    /** Where the transfer starts in the peer's region. */
    final long offset;

    final boolean writes;
    final ByteBuf buffer;

    /** Where the transfer starts in the local buffer. */
    final int index;

    final int length;

    /** The value that the peer's application is to get after the write, or null for no notice. */
    final @Nullable Long notice;

    private final Promise<Void> promise;

    // The remaining fields track progress. OneSidedAccess and Transfers maintain them.

    /** How many bytes the stream must have taken before this transfer is posted. */
    long streamOffset;

    int postedBytes;
    int piecesInFlight;

    /** Set once every piece has been posted, and the notice, if any, has been sent. */
    boolean fullyPosted;

    @Nullable
    IOException failure;

    /** Takes over a reference to the buffer. */
    private Transfer(
            Region.Key key,
            long offset,
            boolean writes,
            ByteBuf buffer,
            int length,
            @Nullable Long notice,
            Promise<Void> promise) {
        this.key = key;
        this.offset = offset;
        this.writes = writes;
        this.buffer = buffer;
        this.index = writes ? buffer.readerIndex() : buffer.writerIndex();
        this.length = length;
        this.notice = notice;
        this.promise = promise;
    }

    /** Creates a write of the source's readable bytes. This takes over the source, and releases it if it throws. */
    public static Transfer write(
            Region.Key key, long offset, ByteBuf source, @Nullable Long notice, Promise<Void> promise) {
        try {
            check(key, key.writable(), "writable", offset, source.readableBytes());
        } catch (RuntimeException e) {
            source.release();
            throw e;
        }
        return new Transfer(key, offset, true, source, source.readableBytes(), notice, promise);
    }

    /** Creates a read that appends to the target. This makes room in the target, and retains it until the read ends. */
    public static Transfer read(Region.Key key, long offset, ByteBuf target, int length, Promise<Void> promise) {
        check(key, key.readable(), "readable", offset, length);
        if (target.isReadOnly()) {
            throw new IllegalArgumentException("the target buffer is read-only");
        }
        return new Transfer(key, offset, false, target.ensureWritable(length).retain(), length, null, promise);
    }

    private static void check(Region.Key key, boolean permitted, String right, long offset, int length) {
        if (!permitted) {
            throw new IllegalArgumentException("the region is not " + right);
        }
        if (offset < 0 || length < 0 || offset > key.length() - length) {
            throw new IndexOutOfBoundsException(
                    length + " bytes at offset " + offset + " lie outside the region of " + key.length());
        }
    }

    /** Tells whether nothing more will be posted and the device is done with the buffer, so that the promise is due. */
    boolean isFinished() {
        return (fullyPosted || failure != null) && piecesInFlight == 0;
    }

    /** Releases the buffer and fails the promise, which may run application code. No piece may be in flight. */
    public void fail(Throwable cause) {
        ReferenceCountUtil.safeRelease(buffer);
        promise.tryFailure(cause);
    }

    /** Releases the buffer and completes the promise of a finished transfer, which may run application code. */
    void complete() {
        if (failure != null) {
            fail(failure);
            return;
        }
        if (!writes) {
            buffer.writerIndex(index + length);
        }
        ReferenceCountUtil.safeRelease(buffer);
        promise.trySuccess(null);
    }
}
