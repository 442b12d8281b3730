package dev.nettyrdma.rma;

import io.netty.buffer.ByteBuf;
import io.netty.util.IllegalReferenceCountException;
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

    final int length;

    /** The value that the peer's application is to get after the write, or null for no notice. */
    final @Nullable Long notice;

    private final Promise<Void> promise;

    /** The buffer's record of unfinished reads, or null for a write. */
    private final @Nullable ReadTarget target;

    // The remaining fields track progress. OneSidedAccess and Transfers maintain them.

    /** How many bytes the stream must have taken before this transfer is posted. */
    long streamOffset;

    /** Where the transfer starts in the local buffer. For a read, that is not known before {@link #begin}. */
    int index;

    int postedBytes;
    int piecesInFlight;

    /** Set once every piece has been posted, and the notice, if any, has been sent. */
    boolean fullyPosted;

    @Nullable
    Exception failure;

    /** Takes over a reference to the buffer. */
    private Transfer(
            Region.Key key,
            long offset,
            @Nullable ReadTarget target,
            ByteBuf buffer,
            int length,
            @Nullable Long notice,
            Promise<Void> promise) {
        this.key = key;
        this.offset = offset;
        this.target = target;
        this.writes = target == null;
        this.buffer = buffer;
        this.index = writes ? buffer.readerIndex() : ReadTarget.WAIT;
        this.length = length;
        this.notice = notice;
        this.promise = promise;
    }

    /** Creates a write of the source's readable bytes. This takes over the source, unless it throws. */
    public static Transfer write(
            Region.Key key, long offset, ByteBuf source, @Nullable Long notice, Promise<Void> promise) {
        check(key, key.writable(), "writable", offset, source.readableBytes());
        if (source.refCnt() == 0) {
            throw new IllegalReferenceCountException(0);
        }
        return new Transfer(key, offset, null, source, source.readableBytes(), notice, promise);
    }

    /**
     * Creates a read that appends to a buffer, and retains that until the read ends.
     *
     * @param channel identifies the channel that reads
     */
    public static Transfer read(
            Region.Key key, long offset, ByteBuf buffer, int length, Object channel, Promise<Void> promise) {
        check(key, key.readable(), "readable", offset, length);
        if (buffer.isReadOnly()) {
            throw new IllegalArgumentException("the target buffer is read-only");
        }
        buffer.retain();
        try {
            return new Transfer(key, offset, ReadTarget.claim(buffer, channel), buffer, length, null, promise);
        } catch (RuntimeException e) {
            buffer.release();
            throw e;
        }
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

    /**
     * Finds a read its place in the buffer, unless it has one. Returns false if that must wait until the earlier reads
     * into the buffer have completed. A buffer that cannot grow sets the {@link #failure}.
     */
    boolean begin() {
        if (target != null && index == ReadTarget.WAIT) {
            try {
                index = target.reserve(length);
            } catch (RuntimeException e) {
                failure = e;
            } catch (OutOfMemoryError e) {
                failure = new IOException("the target buffer cannot grow by " + length + " bytes", e);
            }
        }
        return index != ReadTarget.WAIT || failure != null;
    }

    /** Releases the buffer and fails the promise, which may run application code. No piece may be in flight. */
    public void fail(Throwable cause) {
        releaseBuffer();
        promise.tryFailure(cause);
    }

    /** Releases the buffer and completes the promise of a finished transfer, which may run application code. */
    void complete() {
        if (failure == null
                && !writes
                && (buffer.refCnt() == 0 || buffer.writerIndex() != index || buffer.writableBytes() < length)) {
            failure = bufferMisused(null);
        }
        if (failure != null) {
            fail(failure);
            return;
        }
        if (!writes) {
            buffer.writerIndex(index + length);
        }
        releaseBuffer();
        promise.trySuccess(null);
    }

    /** Gives up a read's place in its buffer, if it has one, so that later reads leave no hole. */
    void unreserve() {
        if (target != null && index != ReadTarget.WAIT) {
            index = ReadTarget.WAIT;
            target.unreserve(length);
        }
    }

    private void releaseBuffer() {
        if (target != null) {
            unreserve();
            target.unclaim();
        }
        ReferenceCountUtil.safeRelease(buffer);
    }

    static IOException bufferMisused(@Nullable RuntimeException cause) {
        return new IOException(
                "the buffer of a one-sided transfer was changed or released while in use; leave it alone until"
                        + " the futures of all its transfers have completed",
                cause);
    }
}
