package dev.nettyrdma.datagram;

import io.netty.buffer.ByteBuf;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.jspecify.annotations.Nullable;

/**
 * The header of every datagram, on both paths. It carries the sender's IP address and port, because a datagram that
 * arrives over verbs does not have them.
 *
 * @param sender the address to reply to. In an answer it is instead the address that the query gave
 * @param senderId the sending port's id, which tells it from an earlier port at the same address
 * @param receiverId the receiving port's id as the sender knows it, or 0 if it does not
 */
record DatagramHeader(int type, InetSocketAddress sender, int senderId, int receiverId) {
    static final int SIZE = 32;

    static final int DATA = 1;
    /** Asks a port what its id and its verbs name are. */
    static final int QUERY = 2;

    static final int ANSWER = 3;

    private static final int MAGIC_AND_VERSION = 0x4E4401; // "ND", 1
    private static final int ADDRESS_SIZE = 16;

    /**
     * Reads the header, and leaves the payload as the buffer's readable bytes. Returns null if the datagram is of
     * another protocol, has the wrong length, or names a sender that cannot be replied to.
     */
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

    /** Writes this header and a copy of the payload, whose indices do not change. */
    void write(ByteBuf out, ByteBuf payload) {
        out.writeMedium(MAGIC_AND_VERSION)
                .writeByte(type)
                .writeShort(payload.readableBytes())
                .writeShort(sender.getPort())
                .writeInt(senderId)
                .writeInt(receiverId);
        byte[] address = sender.getAddress().getAddress();
        if (address.length < ADDRESS_SIZE) {
            // The prefix of an IPv4-mapped IPv6 address.
            out.writeLong(0).writeInt(0xFFFF);
        }
        out.writeBytes(address).writeBytes(payload, payload.readerIndex(), payload.readableBytes());
    }
}
