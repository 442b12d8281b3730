package dev.nettyrdma.examples.rma;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.zip.CRC32C;

/** Makes and verifies blocks. The last four bytes of a block are the CRC-32C of the bytes before them. */
public final class Blocks {
    public static final int MIN_SIZE = 2 * Integer.BYTES;

    private Blocks() {}

    static ByteBuf random(ByteBufAllocator allocator, int size, long seed) {
        byte[] content = new byte[size - Integer.BYTES];
        new SplittableRandom(seed).nextBytes(content);
        return allocator.directBuffer(size).writeBytes(content).writeInt(checksum(ByteBuffer.wrap(content)));
    }

    static boolean isIntact(ByteBuffer block) {
        int end = block.limit() - Integer.BYTES;
        return end > block.position()
                && block.getInt(end) == checksum(block.duplicate().limit(end));
    }

    private static int checksum(ByteBuffer content) {
        CRC32C checksum = new CRC32C();
        checksum.update(content);
        return (int) checksum.getValue();
    }
}
