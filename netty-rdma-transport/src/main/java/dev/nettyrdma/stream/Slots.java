package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;

/**
 * The receives that this end keeps posted, whatever its application does: how many, of which size, and how much of
 * that the peer has been told. Slots are numbered from 0 in posting order, and the numbers wrap.
 */
final class Slots {
    private static final int FIRST_LARGE_TARGET = 4;

    private final Link link;
    private final Geometry geometry;

    private int posted;
    private int announced;
    private int used;

    /** A bit for each posted slot that counts as large. */
    private int large;

    /** How many large slots to keep posted, or 0 to post small ones. */
    private int largeTarget;

    private boolean largeAnnounced;
    private boolean largeNeeded;

    Slots(Link link, Geometry geometry) {
        this.link = link;
        this.geometry = geometry;
    }

    /** Posts the slots that the hello announces and returns their number. Too few to work with count as none. */
    int open() {
        replenish();
        announced = posted;
        return posted < Frame.MIN_SLOTS ? 0 : posted;
    }

    /** Accounts for a frame that has filled the oldest slot. */
    void use(int frameSize, boolean peerIsShort, int window) throws ProtocolException {
        if (used == announced) {
            throw new ProtocolException("the peer sent a frame without a slot credit");
        }
        int bit = Frame.bit(used++);
        boolean wasLarge = (large & bit) != 0;
        large &= ~bit;
        if (frameSize > (wasLarge ? geometry.largeSlotSize() : geometry.smallSlotSize())) {
            throw new ProtocolException("the peer sent a frame of " + frameSize + " bytes, too large for its slot");
        }
        largeNeeded |= peerIsShort || frameSize > geometry.smallSlotSize();
        if (peerIsShort && geometry.hasLargeSlots() && (wasLarge || largeTarget == 0)) {
            // Room is left for the small slots, which are posted before the large ones are used up.
            int most = Math.max(Frame.MIN_SLOTS, geometry.queueDepth() - geometry.smallSlots());
            int useful = Math.max(FIRST_LARGE_TARGET, window / geometry.largeSlotSize() + Frame.MIN_SLOTS);
            largeTarget = Math.min(Math.max(FIRST_LARGE_TARGET, 2 * largeTarget), Math.min(most, useful));
        }
    }

    /** Posts a fresh slot in place of the one just used, so that its buffer can be lent. */
    boolean replace() {
        return post(largeTarget > 0);
    }

    /** Takes back the buffer of the slot just used. */
    void recycle(ByteBuf frame) {
        boolean isLarge = geometry.hasLargeSlots() && frame.capacity() >= geometry.largeSlotSize();
        boolean wantsLarge = largeTarget > 0;
        if (isLarge != wantsLarge) {
            replenish();
        }
        // Short of memory, a buffer of the wrong size beats none. A large one can pass for small.
        if (isLarge == wantsLarge ? isBelowTarget() : outstanding() < geometry.smallSlots() && isBelowTarget()) {
            link.repostReceive(frame);
            record(isLarge && wantsLarge);
        } else {
            frame.release();
        }
        replenish();
    }

    void replenish() {
        while (isBelowTarget() && post(largeTarget > 0)) {
            // The condition posts.
        }
    }

    private boolean isBelowTarget() {
        int largeCount = Integer.bitCount(large);
        return outstanding() < geometry.queueDepth()
                && (largeTarget > 0 ? largeCount < largeTarget : outstanding() - largeCount < geometry.smallSlots());
    }

    private boolean post(boolean isLarge) {
        if (!link.postReceive(isLarge)) {
            return false;
        }
        record(isLarge);
        return true;
    }

    private void record(boolean isLarge) {
        if (isLarge) {
            large |= Frame.bit(posted);
        }
        posted++;
    }

    /** Goes back to small slots if no frame has needed large ones since the last call. */
    void shrinkIfIdle() {
        if (largeTarget > 0 && !largeNeeded) {
            largeTarget = 0;
            replenish();
        }
        largeNeeded = false;
    }

    boolean wantsLarge() {
        return largeTarget > 0;
    }

    private int outstanding() {
        return posted - used;
    }

    /** Tells whether the next frame would return slot credits. */
    boolean hasCredits() {
        return posted != announced;
    }

    /**
     * Tells whether the peer needs a frame even if there is nothing else to say. After one it has all the slots, of
     * which its answer takes one and leaves more than half, so the exchange ends.
     */
    boolean owesFrame() {
        return (hasCredits() && announced - used <= outstanding() / 2) || largeAnnounced != (largeTarget > 0);
    }

    /** Writes the slot fields of a header, and returns the flags that go with them. */
    int announce(ByteBuf frame) {
        announced = posted;
        largeAnnounced = largeTarget > 0;
        frame.setShort(Frame.SLOT_LIMIT, posted).setInt(Frame.LARGE_SLOTS, large);
        return largeAnnounced ? Frame.KEEP_LARGE : 0;
    }
}
