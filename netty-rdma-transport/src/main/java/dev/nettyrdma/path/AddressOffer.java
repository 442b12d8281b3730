package dev.nettyrdma.path;

import dev.nettyrdma.provider.Subnet;
import dev.nettyrdma.stream.Moves;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What a server tells its client of where to join.
 *
 * @param reached the server's own address of the first link. If the client dialled another, it was translated on the way
 * @param entrances the addresses on the fabric, each with the port that takes joins
 */
public record AddressOffer(InetSocketAddress reached, List<InetSocketAddress> entrances) {
    public static final int MAX_ENTRANCES = 16;

    private static final int MAX_ADDRESS_SIZE = 1 + 16 + 2;

    public static AddressOffer decode(byte[] message) throws ProtocolException {
        try {
            ByteBuffer in = ByteBuffer.wrap(message, 1, message.length - 1);
            int count = Byte.toUnsignedInt(in.get());
            if (count > MAX_ENTRANCES) {
                throw new ProtocolException("the peer offered " + count + " addresses, more than " + MAX_ENTRANCES);
            }
            InetSocketAddress reached = read(in);
            List<InetSocketAddress> entrances = new ArrayList<>();
            while (entrances.size() < count) {
                entrances.add(read(in));
            }
            return new AddressOffer(reached, List.copyOf(entrances));
        } catch (BufferUnderflowException | IllegalArgumentException e) {
            throw new ProtocolException("the peer sent a malformed offer of " + message.length + " bytes");
        }
    }

    private static InetSocketAddress read(ByteBuffer in) {
        byte[] address = new byte[Byte.toUnsignedInt(in.get())];
        in.get(address);
        return new InetSocketAddress(Subnet.addressOf(address), Short.toUnsignedInt(in.getShort()));
    }

    public byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(2 + (1 + entrances.size()) * MAX_ADDRESS_SIZE);
        out.put((byte) Moves.OFFER).put((byte) entrances.size());
        write(reached, out);
        entrances.forEach(entrance -> write(entrance, out));
        return Arrays.copyOf(out.array(), out.position());
    }

    private static void write(InetSocketAddress address, ByteBuffer out) {
        byte[] bytes = address.getAddress().getAddress();
        out.put((byte) bytes.length).put(bytes).putShort((short) address.getPort());
    }

    /** Tells whether the server has this address on the fabric. */
    public boolean has(InetAddress address) {
        return entrances.stream().anyMatch(entrance -> entrance.getAddress().equals(address));
    }
}
