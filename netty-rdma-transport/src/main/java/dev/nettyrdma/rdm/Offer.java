package dev.nettyrdma.rdm;

import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * What follows the hello when the frames are to travel on a reliable-datagram endpoint: where the sender takes them.
 *
 * @param version the sender's libfabric version
 * @param token the tag of the frames for this connection, less their numbers
 */
@SuppressWarnings("ArrayRecordComponent")
public record Offer(RdmProvider provider, int version, long token, byte[] name) {

    private static final int FIXED_SIZE = 14;

    /** Reads what follows a hello. */
    public static Offer decode(byte[] data) throws Hello.Unacceptable {
        try {
            ByteBuffer in = ByteBuffer.wrap(data).position(Hello.SIZE);
            int code = Byte.toUnsignedInt(in.get());
            byte[] name = new byte[Byte.toUnsignedInt(in.get())];
            int version = in.getInt();
            long token = in.getLong();
            in.get(name);
            RdmProvider provider = Providers.withOfferCode(code);
            if (provider == null) {
                throw new Hello.Unacceptable(Rejection.PROVIDER, "the peer offers the unknown provider " + code);
            }
            if (!Tags.isToken(token)) {
                throw new Hello.Unacceptable(Rejection.MALFORMED, "the peer's offer has a malformed token");
            }
            return new Offer(provider, version, token, name);
        } catch (BufferUnderflowException e) {
            throw new Hello.Unacceptable(Rejection.MALFORMED, "the peer's offer of an endpoint is cut short");
        }
    }

    byte[] encodeAfter(Hello hello) {
        return ByteBuffer.allocate(Hello.SIZE + FIXED_SIZE + name.length)
                .put(hello.with(Hello.OTHER_ENDPOINT).encode())
                .put((byte) provider.offerCode())
                .put((byte) name.length)
                .putInt(version)
                .putLong(token)
                .put(name)
                .array();
    }

    /** Refuses what is certain not to work. Only a first message shows that it does. */
    public void checkReachable() throws Hello.Unacceptable {
        String obstacle = provider.whyUnreachable(name, version);
        if (obstacle != null) {
            throw new Hello.Unacceptable(Rejection.UNREACHABLE, obstacle);
        }
    }
}
