package dev.nettyrdma.stream;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The reason that a listener gives for refusing a connection. Only the code is sent and the client supplies the words,
 * so no text from a peer can reach a log.
 */
public enum Rejection {
    MALFORMED(1, "it could not read our hello"),
    VERSION(2, "it shares no protocol version with us"),
    RESOURCES(3, "it is short of registered memory, queues or descriptors; its log says which"),
    NOT_ACCEPTED(4, "it closed, or did not accept the connection in time"),
    PROVIDER(5, "it does not list this provider"),
    UNREACHABLE(6, "this provider cannot reach it. shm needs the same /dev/shm, user and libfabric version"),
    TICKET(7, "it does not know the ticket"),
    CANNOT_MOVE(8, "the connection has regions exposed, and so cannot move"),
    DEVICE(9, "its dev.nettyrdma.devices leaves out the device that has this address");

    /** The length of an encoded rejection: the magic number, status and version range that also start a hello. */
    static final int SIZE = 7;

    private final int code;
    private final String meaning;

    Rejection(int code, String meaning) {
        this.code = code;
        this.meaning = meaning;
    }

    public byte[] encode() {
        return ByteBuffer.allocate(SIZE)
                .putInt(Hello.MAGIC)
                .put((byte) code)
                .put((byte) Hello.MIN_VERSION)
                .put((byte) Hello.MAX_VERSION)
                .array();
    }

    /** Tells whether a refusal with this private data shows that the stream which a join was for is still there. */
    public static boolean leavesHope(byte[] data) {
        return Hello.hasMagic(data) && (data[4] == RESOURCES.code || data[4] == CANNOT_MOVE.code);
    }

    /** Returns an error message for the private data of a refusal, or null if no netty-rdma listener sent it. */
    public static @Nullable String describe(byte[] data) {
        if (!Hello.hasMagic(data)) {
            return null;
        }
        int code = Byte.toUnsignedInt(data[4]);
        if (code == VERSION.code) {
            return versionMismatch(Byte.toUnsignedInt(data[5]), Byte.toUnsignedInt(data[6]));
        }
        for (Rejection rejection : values()) {
            if (rejection.code == code) {
                return "the server rejected the connection: " + rejection.meaning;
            }
        }
        return "the server rejected the connection with code " + code;
    }

    static String versionMismatch(int peerMin, int peerMax) {
        return "the peer speaks protocol versions " + peerMin + " to " + peerMax + " and this end " + Hello.MIN_VERSION
                + " to " + Hello.MAX_VERSION + "; upgrade netty-rdma on the older one";
    }
}
