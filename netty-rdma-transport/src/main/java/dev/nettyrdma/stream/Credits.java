package dev.nettyrdma.stream;

import java.net.ProtocolException;

/**
 * Tracks what the peer has allowed this end to send: slots, of two sizes, and bytes. The limits and the used counts run
 * from the start of the connection. {@link Slots} and {@link Inbox} keep the same accounts for the other direction.
 */
final class Credits {
    private int smallSlotSize;
    private int largeSlotSize;
    private int slotLimit;
    private int slotsUsed;
    /** Has the {@link Frame#slotBit} of each unused slot that is large. */
    private int largeSlotBits;
    /** Whether the peer's latest frame had {@link Frame#KEEP_LARGE}. */
    private boolean peerWantsLarge;

    private long byteLimit;
    private long bytesUsed;
    /** How much of the window notices have used. It is kept apart so that {@link #bytesUsed} is a stream offset. */
    private long noticeBytes;

    /** Takes the initial credits from the peer's hello. */
    void open(Hello peer) {
        smallSlotSize = peer.smallSlotSize();
        largeSlotSize = peer.largeSlotSize();
        slotLimit = peer.slots();
        byteLimit = peer.window();
    }

    /**
     * Adds the slot credits in a received frame's header. The limits wrap on the wire, so one that went down looks like a
     * huge increase and fails the same checks.
     */
    void updateSlots(int flags, int newSlotLimit, int largeSlots) throws ProtocolException {
        int newSlots = (newSlotLimit - slotLimit) & 0xFFFF;
        if (slots() + newSlots > Frame.MAX_SLOTS) {
            throw new ProtocolException("the peer granted " + (slots() + newSlots) + " slots, which it cannot have");
        }

        // Only the bits of the new slots count. An earlier slot must keep the size it was granted with, because the
        // open frame may already be partly filled for it.
        largeSlotBits |= largeSlots & Integer.rotateLeft((int) ((1L << newSlots) - 1), slotLimit);
        slotLimit += newSlots;
        peerWantsLarge = (flags & Frame.KEEP_LARGE) != 0;
    }

    /** Does for the bytes what {@link #updateSlots} does for the slots. */
    void updateBytes(int newByteLimit) throws ProtocolException {
        long newBytes = Integer.toUnsignedLong(newByteLimit - (int) byteLimit);
        if (bytes() + newBytes > Frame.MAX_WINDOW) {
            throw new ProtocolException("the peer granted " + (bytes() + newBytes) + " bytes, more than any window");
        }
        byteLimit += newBytes;
    }

    /** Continues another link's account of bytes. Slots belong to a link, and bytes to the stream. */
    void takeBytesOver(Credits other) {
        byteLimit = other.byteLimit;
        bytesUsed = other.bytesUsed;
        noticeBytes = other.noticeBytes;
    }

    /** Goes back to an earlier offset of the stream, from which the bytes are to be sent again. */
    void rewind(long offset) {
        bytesUsed = offset;
    }

    /** Returns how many slot credits are unused. */
    int slots() {
        return slotLimit - slotsUsed;
    }

    /** Returns how much byte credit is unused. */
    long bytes() {
        return byteLimit - bytesUsed - noticeBytes;
    }

    /** Returns how many bytes of the stream have been taken for sending. */
    long bytesUsed() {
        return bytesUsed;
    }

    boolean isNextSlotLarge() {
        return (largeSlotBits & Frame.slotBit(slotsUsed)) != 0;
    }

    int nextSlotSize() {
        return isNextSlotLarge() ? largeSlotSize : smallSlotSize;
    }

    /**
     * Tells whether this end must send frames, empty if need be, to use up large slots that the peer no longer wants.
     * The peer cannot cancel a posted receive, so that is its only way to get the memory back.
     */
    boolean mustUseUpLargeSlots() {
        return largeSlotBits != 0 && !peerWantsLarge;
    }

    void useSlot() {
        largeSlotBits &= ~Frame.slotBit(slotsUsed++);
    }

    void useBytes(int count) {
        bytesUsed += count;
    }

    void useForNotice(int count) {
        noticeBytes += count;
    }
}
