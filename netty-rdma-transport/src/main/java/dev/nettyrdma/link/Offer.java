package dev.nettyrdma.link;

import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * What follows the hello when the frames are to travel on a reliable-datagram endpoint: where the sender takes them.
 *
 * @param version the sender's libfabric version
 * @param token the tag of the frames for this connection, less their numbers
 */
@SuppressWarnings("ArrayRecordComponent")
record Offer(Provider provider, int version, long token, byte[] name) {
    /** A provider's code is its place here, plus one. */
    private static final List<Provider> CODES = List.of(Provider.SHM, Provider.EFA, Provider.RXM);

    private static final int FIXED_SIZE = 14;

    /** Reads what follows a hello. */
    static Offer decode(byte[] data) throws Hello.Unacceptable {
        try {
            ByteBuffer in = ByteBuffer.wrap(data).position(Hello.SIZE);
            int code = Byte.toUnsignedInt(in.get());
            byte[] name = new byte[Byte.toUnsignedInt(in.get())];
            int version = in.getInt();
            long token = in.getLong();
            in.get(name);
            if (code < 1 || code > CODES.size()) {
                throw new Hello.Unacceptable(Rejection.PROVIDER, "the peer offers the unknown provider " + code);
            }
            if (!Tags.isToken(token)) {
                throw new Hello.Unacceptable(Rejection.MALFORMED, "the peer's offer has a malformed token");
            }
            return new Offer(CODES.get(code - 1), version, token, name);
        } catch (BufferUnderflowException e) {
            throw new Hello.Unacceptable(Rejection.MALFORMED, "the peer's offer of an endpoint is cut short");
        }
    }

    byte[] encodeAfter(Hello hello) {
        return ByteBuffer.allocate(Hello.SIZE + FIXED_SIZE + name.length)
                .put(hello.with(Hello.OTHER_ENDPOINT).encode())
                .put((byte) (CODES.indexOf(provider) + 1))
                .put((byte) name.length)
                .putInt(version)
                .putLong(token)
                .put(name)
                .array();
    }

    /** Refuses what is certain not to work. Only a first message shows that it does. */
    void checkReachable() throws Hello.Unacceptable {
        String obstacle = provider == Provider.SHM ? SharedMemory.obstacleTo(name, version) : null;
        if (obstacle != null) {
            throw new Hello.Unacceptable(Rejection.UNREACHABLE, obstacle);
        }
    }
}
