package dev.nettyrdma.stream;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The handshake message, which each end sends as the private data of its connect or accept. It gives the sender's
 * protocol versions and what the sender can receive.
 *
 * @param slots how many receives the sender has posted, all of them small
 * @param window how many bytes the other end may send before it gets more credit
 * @param features a bit for each optional part of the protocol that the sender supports
 */
public record Hello(
        int minVersion, int maxVersion, int smallSlotSize, int largeSlotSize, int slots, int window, int features) {
    /** The feature bit that says that the sender understands notes, and so supports one-sided access. */
    public static final int ONE_SIDED = 1;
    /** The feature bit that says that frames travel on another endpoint, which the bytes after the hello describe. */
    public static final int HAS_OFFER = 1 << 1;

    /** The feature bit that says that the sender confirms the frames that it receives, and may announce its exit. */
    public static final int RECEIPTS = 1 << 2;

    /** The feature bit that says that the stream may move to other links. In a server's hello, the key to the tickets follows. */
    public static final int MOVES = 1 << 3;

    /** The feature bit of a hello that adds a link to an existing stream. A ticket follows, or the answer to one. */
    public static final int JOIN = 1 << 4;

    /** The feature bit with which a server says that it takes joins over tcp, at the address that the client has dialled. */
    public static final int TCP_JOINS = 1 << 5;

    /** The feature bit with which a client says that its application has dialled the ordinary twin of this address. */
    public static final int MAPPED = 1 << 6;

    public static final int SIZE = 24;

    /** The smallest slot that holds any message about moves. */
    private static final int MIN_SLOT_FOR_MOVES = 512;

    static final int MAGIC = 0x4E52444D; // "NRDM"
    static final int MIN_VERSION = 1;
    static final int MAX_VERSION = 1;

    /** Reports a malformed or incompatible hello, with the {@link Rejection} that a listener should answer. */
    public static final class Unacceptable extends ProtocolException {
        private final Rejection rejection;

        public Unacceptable(Rejection rejection, String message) {
            super(message);
            this.rejection = rejection;
        }

        public Rejection rejection() {
            return rejection;
        }
    }

    /**
     * Parses and validates a peer's hello. Unknown feature bits and trailing bytes are accepted, so that later versions
     * can add them.
     */
    public static Hello decode(byte[] data) throws Unacceptable {
        ByteBuffer in = ByteBuffer.wrap(data);
        if (data.length < Rejection.SIZE || in.getInt() != MAGIC || in.get() != 0) {
            throw new Unacceptable(Rejection.MALFORMED, "the peer does not speak the netty-rdma protocol");
        }
        int minVersion = Byte.toUnsignedInt(in.get());
        int maxVersion = Byte.toUnsignedInt(in.get());
        if (Math.max(minVersion, MIN_VERSION) > Math.min(maxVersion, MAX_VERSION)) {
            throw new Unacceptable(Rejection.VERSION, Rejection.versionMismatch(minVersion, maxVersion));
        }
        if (data.length < SIZE) {
            throw new Unacceptable(Rejection.MALFORMED, "the peer's hello has only " + data.length + " bytes");
        }
        int slots = check("slot count", Byte.toUnsignedInt(in.get()), Frame.MIN_SLOTS, Frame.MAX_SLOTS);
        int features = in.getInt();
        int small = check("small slot size", in.getInt(), Frame.HEADER_SIZE + 1, Frame.MAX_SLOT_SIZE);
        int large = check("large slot size", in.getInt(), small, Frame.MAX_SLOT_SIZE);
        return new Hello(
                minVersion,
                maxVersion,
                small,
                large,
                slots,
                check("window", in.getInt(), 1, Frame.MAX_WINDOW),
                features);
    }

    /** Tells whether these bytes start with this protocol's magic number, as any hello or rejection does. */
    public static boolean hasMagic(byte[] data) {
        return data.length >= Rejection.SIZE && ByteBuffer.wrap(data).getInt() == MAGIC;
    }

    private static int check(String field, int value, int min, int max) throws Unacceptable {
        if (value < min || value > max) {
            throw new Unacceptable(
                    Rejection.MALFORMED,
                    "the " + field + " in the peer's hello is " + Integer.toUnsignedString(value) + ", not " + min
                            + " to " + max);
        }
        return value;
    }

    /** Returns this hello as the answer to a client's, with both version fields set to the highest common version. */
    public Hello answering(Hello request) {
        int version = Math.min(maxVersion, request.maxVersion);
        return new Hello(version, version, smallSlotSize, largeSlotSize, slots, window, features);
    }

    public Hello with(int feature) {
        return new Hello(minVersion, maxVersion, smallSlotSize, largeSlotSize, slots, window, features | feature);
    }

    public boolean has(int feature) {
        return (features & feature) != 0;
    }

    /** Tells whether the sender understands notes, and its small slots and its window are large enough for one. */
    public boolean supportsNotes() {
        return has(ONE_SIDED) && Math.min(smallSlotSize, window) >= Frame.HEADER_SIZE + Note.SIZE;
    }

    /** Tells whether the sender lets the stream move, and has what that takes. */
    public boolean supportsMoves() {
        return has(MOVES) && has(RECEIPTS) && smallSlotSize >= MIN_SLOT_FOR_MOVES;
    }

    /** Returns the hello with these bytes after it. */
    public byte[] encodeWith(byte[] trailer) {
        return ByteBuffer.allocate(SIZE + trailer.length)
                .put(encode())
                .put(trailer)
                .array();
    }

    public byte[] encode() {
        return ByteBuffer.allocate(SIZE)
                .putInt(MAGIC)
                .put((byte) 0)
                .put((byte) minVersion)
                .put((byte) maxVersion)
                .put((byte) slots)
                .putInt(features)
                .putInt(smallSlotSize)
                .putInt(largeSlotSize)
                .putInt(window)
                .array();
    }
}
