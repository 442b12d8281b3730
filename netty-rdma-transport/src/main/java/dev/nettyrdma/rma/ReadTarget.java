package dev.nettyrdma.rma;

import io.netty.buffer.ByteBuf;
import java.util.IdentityHashMap;

/**
 * A buffer that unfinished reads are appending to. Its writer index moves only when a read completes, so this gives
 * each read the range behind those that are still under way.
 *
 * <p>Any thread may {@link #claim} and {@link #unclaim}. The rest belongs to the loop of the one channel that may have
 * reads into the buffer at a time. Two channels' reads could finish in either order, and on different threads.
 */
final class ReadTarget {
    /** What {@link #reserve} returns if the read must wait for the earlier ones. */
    static final int WAIT = -1;

    private static final IdentityHashMap<ByteBuf, ReadTarget> IN_USE = new IdentityHashMap<>();

    private final ByteBuf buffer;
    private final Object channel;
    private int claims;

    /** The bytes of the reads that have begun and not completed. */
    private int reservedBytes;

    private ReadTarget(ByteBuf buffer, Object channel) {
        this.buffer = buffer;
        this.channel = channel;
    }

    /** Counts one more unfinished read into a buffer. */
    static ReadTarget claim(ByteBuf buffer, Object channel) {
        synchronized (IN_USE) {
            ReadTarget target = IN_USE.computeIfAbsent(buffer, unused -> new ReadTarget(buffer, channel));
            if (!target.channel.equals(channel)) {
                throw new IllegalStateException("a read on another channel is appending to this buffer; wait for its"
                        + " future, or give each channel a slice of its own");
            }
            target.claims++;
            return target;
        }
    }

    /**
     * Makes room for a read that is about to begin, and returns where its bytes go. Growing can move the buffer's
     * memory, so if the buffer is too small while the device is filling it, this returns {@link #WAIT}.
     */
    int reserve(int length) {
        if (reservedBytes == 0) {
            buffer.ensureWritable(length);
        } else if (buffer.writableBytes() - reservedBytes < length) {
            return WAIT;
        }
        reservedBytes += length;
        return buffer.writerIndex() + reservedBytes - length;
    }

    /** Gives back the range of the oldest read, which has ended, or of the newest, of which nothing was posted. */
    void unreserve(int length) {
        reservedBytes -= length;
    }

    void unclaim() {
        synchronized (IN_USE) {
            if (--claims == 0) {
                IN_USE.remove(buffer);
            }
        }
    }
}
