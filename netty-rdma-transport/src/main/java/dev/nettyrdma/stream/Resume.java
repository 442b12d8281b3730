package dev.nettyrdma.stream;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The message with which each end takes a stream up on a link. The client sends it first, and the server repeats it with its
 * own offset.
 *
 * @param number counts the client's moves, so that a message which a later one has overtaken can be ignored
 * @param received the offset up to which the sender has its peer's stream
 * @param keepsFirstLink whether the stream's first link is to stay open as a standby
 */
record Resume(int number, long received, MoveReason reason, boolean keepsFirstLink) {
    static final int TYPE = 1;
    static final int SIZE = 15;

    static Resume decode(byte[] message) throws ProtocolException {
        ByteBuffer in = ByteBuffer.wrap(message);
        for (MoveReason reason : MoveReason.values()) {
            if (message.length >= SIZE && in.get(1) == reason.code) {
                return new Resume(in.getInt(3), in.getLong(7), reason, in.get(2) != 0);
            }
        }
        throw new ProtocolException("the peer sent a malformed resume of " + message.length + " bytes");
    }

    Resume answer(long ownReceived) {
        return new Resume(number, ownReceived, reason, keepsFirstLink);
    }

    byte[] encode() {
        return ByteBuffer.allocate(SIZE)
                .put((byte) TYPE)
                .put((byte) reason.code)
                .put((byte) (keepsFirstLink ? 1 : 0))
                .putInt(number)
                .putLong(received)
                .array();
    }
}
