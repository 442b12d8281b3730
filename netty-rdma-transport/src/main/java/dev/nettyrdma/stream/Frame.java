package dev.nettyrdma.stream;

/** Defines a frame's header, its flags and the protocol's limits. The header is big-endian. */
final class Frame {
    // The offsets of the header's fields.
    static final int FLAGS = 0;
    static final int SLOT_LIMIT = 2;
    static final int LARGE_SLOTS = 4;
    static final int BYTE_LIMIT = 8;
    static final int LENGTH = 12;
    static final int HEADER_SIZE = 16;

    /** Ends the sender's direction: no payload follows this frame's. Every later frame repeats it. */
    static final int FIN = 1;

    /** Confirms that the other end's FIN has arrived. Every later frame repeats it. */
    static final int FIN_ACK = 1 << 1;

    /** Asks the receiver to show that it is alive, by sending any frame. */
    static final int PROBE = 1 << 2;

    /** Asks for large slots: the size or the number of the receiver's slots has held the sender back. */
    static final int SHORT = 1 << 3;

    /**
     * Says that the sender still wants the large slots that it has posted. When it is absent, the receiver sends frames
     * until they are used up.
     */
    static final int KEEP_LARGE = 1 << 4;

    /** Marks the payload as a {@link Note}, which is not part of the byte stream. */
    static final int NOTE = 1 << 5;

    /**
     * The flags that this version accepts. Any other is a protocol error, so a released peer disconnects if it gets a
     * newer one. To add a flag:
     *
     * <ol>
     *   <li>Give it a free bit of the 16-bit field, and add it here.
     *   <li>Add a feature bit to {@link Hello} and announce it in {@link Stream#open}. Older peers ignore unknown
     *       feature bits. Set the flag only if the peer's hello has the feature, as is done for {@link #NOTE}.
     *   <li>Send it through {@code Stream.unsentFlags}, which also forces a frame out. Validate it and act on it in
     *       {@code Stream.readHeader}.
     *   <li>Add the flag, the feature and any new protocol error to {@code docs/protocol.md}.
     *   <li>Test its misuse in {@code BadPeerTest}, and widen the range of flags that {@code StreamFuzzer} draws from.
     *       {@code ReleasedWireTest} checks against released peers.
     * </ol>
     */
    static final int KNOWN_FLAGS = FIN | FIN_ACK | PROBE | SHORT | KEEP_LARGE | NOTE;

    /** The fewest slots that an end may post. With fewer, each frame that returns credits would require another. */
    static final int MIN_SLOTS = 3;

    /** The most slots that an end may post, since each needs a bit in the {@link #LARGE_SLOTS} field. */
    static final int MAX_SLOTS = Integer.SIZE;

    static final int MAX_SLOT_SIZE = 1 << 22;
    static final int MAX_WINDOW = 1 << 30;

    private Frame() {}

    /** Returns a slot's bit in {@link #LARGE_SLOTS}. */
    static int bit(int slot) {
        return 1 << (slot & (MAX_SLOTS - 1));
    }
}
