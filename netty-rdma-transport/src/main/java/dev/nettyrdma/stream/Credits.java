package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;

/** What the peer has allowed this end to send: slots, of two sizes, and bytes. */
final class Credits {
    private int smallSlotSize;
    private int largeSlotSize;
    private int slotLimit;
    private int slotsUsed;
    private int large;
    private boolean keepLarge;
    private long byteLimit;
    private long bytesUsed;
    /** What notices have taken of the byte window. */
    private long noticeBytes;

    void open(Hello peer) {
        smallSlotSize = peer.smallSlotSize();
        largeSlotSize = peer.largeSlotSize();
        slotLimit = peer.slots();
        byteLimit = peer.window();
    }

    /** Takes in the grants of a frame's header. */
    void update(ByteBuf frame, int flags) throws ProtocolException {
        int newSlots = (frame.getUnsignedShort(Frame.SLOT_LIMIT) - slotLimit) & 0xFFFF;
        if (slots() + newSlots > Frame.MAX_SLOTS) {
            throw new ProtocolException("the peer granted " + (slots() + newSlots) + " slots, which it cannot have");
        }
        long newBytes = Integer.toUnsignedLong(frame.getInt(Frame.BYTE_LIMIT) - (int) byteLimit);
        if (bytes() + newBytes > Frame.MAX_WINDOW) {
            throw new ProtocolException("the peer granted " + (bytes() + newBytes) + " bytes, more than any window");
        }
        // Only the bits of the new slots count: a frame may be half filled for an earlier one.
        large |= frame.getInt(Frame.LARGE_SLOTS) & Integer.rotateLeft((int) ((1L << newSlots) - 1), slotLimit);
        slotLimit += newSlots;
        byteLimit += newBytes;
        keepLarge = (flags & Frame.KEEP_LARGE) != 0;
    }

    int slots() {
        return slotLimit - slotsUsed;
    }

    long bytes() {
        return byteLimit - bytesUsed - noticeBytes;
    }

    /** Returns how many bytes of the stream have been taken for sending. */
    long bytesUsed() {
        return bytesUsed;
    }

    boolean isNextSlotLarge() {
        return (large & Frame.bit(slotsUsed)) != 0;
    }

    int nextSlotSize() {
        return isNextSlotLarge() ? largeSlotSize : smallSlotSize;
    }

    /** Tells whether the peer waits for its large slots to be used up, since it cannot cancel them. */
    boolean owesFrame() {
        return large != 0 && !keepLarge;
    }

    void useSlot() {
        large &= ~Frame.bit(slotsUsed++);
    }

    void useBytes(int count) {
        bytesUsed += count;
    }

    void useForNotice(int count) {
        noticeBytes += count;
    }
}
