package dev.nettyrdma.rdm;

import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * The part of a handshake that tells the peer where to send a connection's frames. It follows the hello when those are
 * to travel on a reliable-datagram endpoint.
 *
 * @param version the sender's libfabric version
 * @param token the tag with which the peer must send this connection's messages, without their sequence numbers
 * @param name the name of the sender's endpoint, from {@code fi_getname}
 */
@SuppressWarnings("ArrayRecordComponent")
public record Offer(RdmProvider provider, int version, long token, byte[] name) {

    private static final int FIXED_SIZE = 14;

    /** Decodes the offer from a handshake's private data, which starts with the hello. */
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
                .put(hello.with(Hello.HAS_OFFER).encode())
                .put((byte) provider.offerCode())
                .put((byte) name.length)
                .putInt(version)
                .putLong(token)
                .put(name)
                .array();
    }

    /** Rejects an endpoint that is certain to be unreachable. Only the opening message proves that one is reachable. */
    public void checkReachable() throws Hello.Unacceptable {
        String obstacle = provider.whyUnreachable(name, version);
        if (obstacle != null) {
            throw new Hello.Unacceptable(Rejection.UNREACHABLE, obstacle);
        }
    }
}
