package dev.nettyrdma.stream;

/** The layout and limits of a frame. Its header is big-endian. */
final class Frame {
    static final int FLAGS = 0;
    static final int SLOT_LIMIT = 2;
    static final int LARGE_SLOTS = 4;
    static final int BYTE_LIMIT = 8;
    static final int LENGTH = 12;
    static final int HEADER_SIZE = 16;

    /** No payload follows this frame's. */
    static final int FIN = 1;

    /** The receiver's FIN has arrived. */
    static final int FIN_ACK = 1 << 1;

    /** Answer with any frame. */
    static final int PROBE = 1 << 2;

    /** The sender has been held back by the size or the number of the receiver's slots. */
    static final int SHORT = 1 << 3;

    /** The sender wants the large slots that it has posted. Without this, the receiver uses them up. */
    static final int KEEP_LARGE = 1 << 4;

    /** The payload is a {@link Note}, and no part of the stream. */
    static final int NOTE = 1 << 5;

    static final int KNOWN_FLAGS = FIN | FIN_ACK | PROBE | SHORT | KEEP_LARGE | NOTE;

    /** With fewer, each credit frame would call for another. */
    static final int MIN_SLOTS = 3;

    /** One for each bit of {@link #LARGE_SLOTS}. */
    static final int MAX_SLOTS = Integer.SIZE;

    static final int MAX_SLOT_SIZE = 1 << 22;
    static final int MAX_WINDOW = 1 << 30;

    private Frame() {}

    /** Returns a slot's bit in {@link #LARGE_SLOTS}. */
    static int bit(int slot) {
        return 1 << (slot & (MAX_SLOTS - 1));
    }
}
