package dev.nettyrdma.carrier;

import dev.nettyrdma.stream.Hello;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Recognises the first bytes that a client on libfabric's {@code tcp} provider sends: the provider's header ({@code struct
 * ofi_ctrl_hdr}), and then our {@link Hello}, which an offer may follow.
 */
final class RequestPattern {
    private static final int HEADER_SIZE = 32;

    /** Where the header has the length of what follows it, in two bytes. */
    private static final int LENGTH_OFFSET = 2;

    private static final int MAX_LENGTH = 256;
    private static final int MAGIC_SIZE = 4;

    /** A request up to the end of our magic number, as libfabric 1.17 and 2.6 send it, but with a length of 0. */
    private static final byte[] START = start();

    private RequestPattern() {}

    private static byte[] start() {
        byte[] start = new byte[HEADER_SIZE + MAGIC_SIZE];
        start[0] = 3; // The header's version. Its type, which follows, is 0 for a request.
        // The last field is a 64-bit 1, from which the server learns the client's byte order.
        start[ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? HEADER_SIZE - Long.BYTES : HEADER_SIZE - 1] = 1;
        System.arraycopy(new Hello(0, 0, 0, 0, 0, 0, 0).encode(), 0, start, HEADER_SIZE, MAGIC_SIZE);
        return start;
    }

    /**
     * Tells whether the bytes are a request, or enough of one to be sure. Of the header only the length is looked at, in
     * case another version of libfabric fills the rest differently.
     */
    static boolean matches(ByteBuf bytes) {
        if (bytes.readableBytes() < START.length) {
            return false;
        }
        int length = bytes.getUnsignedShort(bytes.readerIndex() + LENGTH_OFFSET);
        byte[] magic = ByteBufUtil.getBytes(bytes, bytes.readerIndex() + HEADER_SIZE, MAGIC_SIZE);
        return length <= MAX_LENGTH
                && bytes.readableBytes() <= HEADER_SIZE + length
                && Arrays.equals(magic, 0, MAGIC_SIZE, START, HEADER_SIZE, START.length);
    }

    /** Tells whether the bytes are too few to be sure, and so far exactly those of a request. */
    static boolean mayMatchLater(ByteBuf bytes) {
        if (bytes.readableBytes() >= START.length) {
            return false;
        }
        for (int i = 0; i < bytes.readableBytes(); i++) {
            int value = bytes.getUnsignedByte(bytes.readerIndex() + i);
            boolean fits = switch (i) {
                case LENGTH_OFFSET -> value <= MAX_LENGTH >> Byte.SIZE;
                case LENGTH_OFFSET + 1 -> true;
                default -> value == START[i];
            };
            if (!fits) {
                return false;
            }
        }
        return true;
    }
}
