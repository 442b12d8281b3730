package dev.nettyrdma.datagram;

import io.netty.buffer.ByteBuf;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.jspecify.annotations.Nullable;

/**
 * What precedes each datagram. verbs names no sender, so this does.
 *
 * @param senderId tells a port from an earlier one at the same address
 * @param receiverId what the sender takes the receiver's id to be, or 0
 */
record DatagramHeader(int type, InetSocketAddress sender, int senderId, int receiverId) {
    static final int SIZE = 32;

    static final int DATA = 1;
    /** Asks a port what its id and its verbs name are. */
    static final int QUERY = 2;

    static final int ANSWER = 3;

    private static final int MAGIC_AND_VERSION = 0x4E4401; // "ND", 1
    private static final int ADDRESS_SIZE = 16;

    /** Returns null unless this is a whole datagram of ours. Otherwise the payload is left to be read. */
    static @Nullable DatagramHeader read(ByteBuf in) {
        if (in.readableBytes() < SIZE || in.readUnsignedMedium() != MAGIC_AND_VERSION) {
            return null;
        }
        int type = in.readUnsignedByte();
        int length = in.readUnsignedShort();
        int port = in.readUnsignedShort();
        int senderId = in.readInt();
        int receiverId = in.readInt();
        byte[] bytes = new byte[ADDRESS_SIZE];
        in.readBytes(bytes);
        try {
            InetAddress address = InetAddress.getByAddress(bytes);
            boolean valid = length == in.readableBytes()
                    && port != 0
                    && !address.isAnyLocalAddress()
                    && !address.isMulticastAddress();
            return valid ? new DatagramHeader(type, new InetSocketAddress(address, port), senderId, receiverId) : null;
        } catch (UnknownHostException e) {
            throw new AssertionError("16 is a valid length", e);
        }
    }

    void write(ByteBuf out, ByteBuf payload) {
        out.writeMedium(MAGIC_AND_VERSION)
                .writeByte(type)
                .writeShort(payload.readableBytes())
                .writeShort(sender.getPort())
                .writeInt(senderId)
                .writeInt(receiverId);
        byte[] address = sender.getAddress().getAddress();
        if (address.length < ADDRESS_SIZE) {
            out.writeLong(0).writeInt(0xFFFF);
        }
        out.writeBytes(address).writeBytes(payload, payload.readerIndex(), payload.readableBytes());
    }
}
