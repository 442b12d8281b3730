package dev.nettyrdma.datagram;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/**
 * The payload of an answer, in which a port describes itself to a peer. A query has the same layout with only the nonce
 * filled in. The two are therefore the same size, and a forged query cannot be used to amplify traffic.
 *
 * @param nonce the random number that matches an answer to its query
 * @param maxPayload the largest payload that the answering port takes
 * @param overVerbs whether the query arrived over verbs
 * @param name the answering port's verbs name, or empty if it has no verbs path
 */
@SuppressWarnings("ArrayRecordComponent")
record DatagramAnswer(long nonce, int maxPayload, boolean overVerbs, byte[] name) {
    private static final int MAX_NAME_SIZE = 36;
    private static final int SIZE = 12 + MAX_NAME_SIZE;

    static DatagramAnswer query(long nonce) {
        return new DatagramAnswer(nonce, 0, false, new byte[0]);
    }

    /** Decodes a query or an answer. Returns null if it is malformed. */
    static @Nullable DatagramAnswer read(ByteBuf in) {
        if (in.readableBytes() < SIZE) {
            return null;
        }
        long nonce = in.readLong();
        int maxPayload = in.readUnsignedShort();
        boolean overVerbs = in.readBoolean();
        int nameSize = in.readUnsignedByte();
        return nameSize > MAX_NAME_SIZE
                ? null
                : new DatagramAnswer(
                        nonce, maxPayload, overVerbs, ByteBufUtil.getBytes(in, in.readerIndex(), nameSize));
    }

    /** Encodes this into an unpooled heap buffer, which need not be released. */
    ByteBuf encode() {
        return Unpooled.wrappedBuffer(new byte[SIZE])
                .clear()
                .writeLong(nonce)
                .writeShort(maxPayload)
                .writeBoolean(overVerbs)
                .writeByte(name.length)
                .writeBytes(name)
                .writerIndex(SIZE);
    }
}
