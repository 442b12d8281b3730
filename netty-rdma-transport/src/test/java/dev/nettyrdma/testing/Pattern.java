package dev.nettyrdma.testing;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Random;

/** A test stream whose every byte follows from its offset, so that a lost, repeated or changed one shows. */
public final class Pattern {
    /** A prime, so that no slot or window size is a multiple of it. */
    private static final int PERIOD = 1_000_003;

    private static final ByteBuf BYTES =
            Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(PERIOD)).clear();

    static {
        byte[] bytes = new byte[PERIOD];
        new Random(1).nextBytes(bytes);
        BYTES.writeBytes(bytes);
    }

    private Pattern() {}

    public static ByteBuf bytes(ByteBufAllocator allocator, long offset, int length) {
        return append(allocator.buffer(length), offset, length);
    }

    public static ByteBuf append(ByteBuf target, long offset, int length) {
        for (int done = 0; done < length; ) {
            int index = (int) ((offset + done) % PERIOD);
            int count = Math.min(length - done, PERIOD - index);
            target.writeBytes(BYTES, index, count);
            done += count;
        }
        return target;
    }

    public static boolean matches(ByteBuf buffer, long offset) {
        for (int done = 0; done < buffer.readableBytes(); ) {
            int index = (int) ((offset + done) % PERIOD);
            int count = Math.min(buffer.readableBytes() - done, PERIOD - index);
            if (!buffer.nioBuffer(buffer.readerIndex() + done, count).equals(BYTES.nioBuffer(index, count))) {
                return false;
            }
            done += count;
        }
        return true;
    }
}
