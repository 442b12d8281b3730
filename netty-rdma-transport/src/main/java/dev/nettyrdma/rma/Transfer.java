package dev.nettyrdma.rma;

import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One read or write of a peer's region. It is carried out in pieces, and holds its buffer until they are done. */
public final class Transfer {
    final Region.Key key;
    final long offset;
    final boolean writes;
    final ByteBuf buffer;
    final int index;
    final int length;
    final @Nullable Long notice;
    private final Promise<Void> promise;

    // The connection's bookkeeping.
    long streamOffset;
    int postedBytes;
    int piecesUnderWay;
    boolean posted;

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

    /** Takes over the source, and releases it if this fails. */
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

    /** Makes room in the target, and retains it. */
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

    boolean isFinished() {
        return (posted || failure != null) && piecesUnderWay == 0;
    }

    /** Ends a transfer that nothing is working on. This calls the application. */
    public void fail(Throwable cause) {
        ReferenceCountUtil.safeRelease(buffer);
        promise.tryFailure(cause);
    }

    /** This calls the application. */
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
