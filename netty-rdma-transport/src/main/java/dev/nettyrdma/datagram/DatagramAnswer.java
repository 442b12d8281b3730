package dev.nettyrdma.datagram;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/**
 * What a port says of itself. A query is an answer with a nonce alone, so answering amplifies nothing.
 *
 * @param overVerbs whether the query came over verbs
 * @param name the port's verbs name, or empty
 */
@SuppressWarnings("ArrayRecordComponent")
record DatagramAnswer(long nonce, int maxPayload, boolean overVerbs, byte[] name) {
    private static final int NAME_ROOM = 36;
    private static final int SIZE = 12 + NAME_ROOM;

    static DatagramAnswer query(long nonce) {
        return new DatagramAnswer(nonce, 0, false, new byte[0]);
    }

    /** Returns null if it is malformed. */
    static @Nullable DatagramAnswer read(ByteBuf in) {
        if (in.readableBytes() < SIZE) {
            return null;
        }
        long nonce = in.readLong();
        int maxPayload = in.readUnsignedShort();
        boolean overVerbs = in.readBoolean();
        int nameSize = in.readUnsignedByte();
        return nameSize > NAME_ROOM
                ? null
                : new DatagramAnswer(
                        nonce, maxPayload, overVerbs, ByteBufUtil.getBytes(in, in.readerIndex(), nameSize));
    }

    /** Returns a buffer that need not be released. */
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
