package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps this end's receives posted, whether or not the application reads, and grants them to the peer as slot credits.
 *
 * <p>An idle connection has only small slots. Large ones are posted when the peer sets {@link Frame#SHORT}, and dropped
 * when no frame needs them. Slots are numbered from 0 in posting order, and the numbers wrap.
 */
final class Slots {
    private static final int FIRST_LARGE_TARGET = 4;

    private final Link link;
    private final Geometry geometry;

    // How many slots have been posted, granted to the peer, and filled since the start of the connection.
    private int posted;
    private int announced;
    private int used;

    /** Has the {@link Frame#slotBit} of each unfilled slot that is granted as large. */
    private int largeSlotBits;

    /** How many large slots to keep posted, or 0 to post small ones. */
    private int largeTarget;

    /** Whether the last frame that was sent had {@link Frame#KEEP_LARGE}. */
    private boolean keepLargeAnnounced;
    /** Whether a frame has needed or asked for a large slot since the last {@link #shrinkIfIdle}. */
    private boolean largeNeeded;

    /** The buffer of the latest frame, while its posting is put off so that a reply can leave first. */
    private @Nullable ByteBuf spent;

    Slots(Link link, Geometry geometry) {
        this.link = link;
        this.geometry = geometry;
    }

    /** Posts the initial slots and returns their number for the hello, or 0 if there is memory for too few. */
    int open() {
        replenish();
        announced = posted;
        return posted < Frame.MIN_SLOTS ? 0 : posted;
    }

    /**
     * Accounts for a frame that has filled the oldest slot, and checks that the peer had the credit for it. If the peer
     * is short of slots, this starts posting large ones or doubles their number, until they cover the window.
     */
    void use(int frameSize, boolean peerIsShort, int window) throws ProtocolException {
        if (used == announced) {
            throw new ProtocolException("the peer sent a frame without a slot credit");
        }
        int bit = Frame.slotBit(used++);
        boolean wasLarge = (largeSlotBits & bit) != 0;
        largeSlotBits &= ~bit;
        if (frameSize > (wasLarge ? geometry.largeSlotSize() : geometry.smallSlotSize())) {
            throw new ProtocolException("the peer sent a frame of " + frameSize + " bytes, too large for its slot");
        }
        largeNeeded |= peerIsShort || frameSize > geometry.smallSlotSize();
        if (peerIsShort && geometry.hasLargeSlots() && (wasLarge || largeTarget == 0)) {
            // Leave room in the queue for the small slots: on shrinking, they are posted while the large ones are still
            // outstanding.
            int most = Math.max(Frame.MIN_SLOTS, geometry.queueDepth() - geometry.smallSlots());
            int useful = Math.max(FIRST_LARGE_TARGET, window / geometry.largeSlotSize() + Frame.MIN_SLOTS);
            largeTarget = Math.min(Math.max(FIRST_LARGE_TARGET, 2 * largeTarget), Math.min(most, useful));
        }
    }

    /** Posts a new slot in place of the one just filled, whose buffer can then be lent. Returns false if it cannot. */
    boolean replace() {
        return post(largeTarget > 0);
    }

    /**
     * Takes back the buffer of the slot just filled. Among small frames, which are likely to be requests, it waits for
     * {@link #recycleSpent}, and the slot is granted one frame later.
     */
    void onSpent(ByteBuf frame) {
        if (largeTarget == 0 && outstanding() >= Frame.MIN_SLOTS) {
            spent = frame;
        } else {
            recycle(frame);
        }
    }

    void recycleSpent() {
        ByteBuf frame = spent;
        if (frame != null) {
            spent = null;
            recycle(frame);
        }
    }

    /** Frees the one buffer that the link does not have. */
    void close() {
        ReferenceCountUtil.release(spent);
        spent = null;
    }

    /** Posts a buffer again or, if it is surplus or of the wrong size, releases it. */
    private void recycle(ByteBuf frame) {
        boolean isLarge = geometry.hasLargeSlots() && frame.capacity() >= geometry.largeSlotSize();
        boolean wantsLarge = largeTarget > 0;
        if (isLarge != wantsLarge) {
            replenish();
        }
        // A buffer of the wrong size is reused only if too few slots are posted, which means that memory is short. It
        // is then granted as a small slot, even if it is large.
        if (isLarge == wantsLarge ? isBelowTarget() : outstanding() < geometry.smallSlots() && isBelowTarget()) {
            link.repostReceive(frame);
            countPosted(isLarge && wantsLarge);
        } else {
            frame.release();
        }
        replenish();
    }

    /** Posts new slots until the target is reached or memory runs out. */
    void replenish() {
        while (isBelowTarget() && post(largeTarget > 0)) {
            // The loop's condition does the posting.
        }
    }

    private boolean isBelowTarget() {
        int largeCount = Integer.bitCount(largeSlotBits);
        return outstanding() < geometry.queueDepth()
                && (largeTarget > 0 ? largeCount < largeTarget : outstanding() - largeCount < geometry.smallSlots());
    }

    private boolean post(boolean isLarge) {
        if (!link.postReceive(isLarge)) {
            return false;
        }
        countPosted(isLarge);
        return true;
    }

    private void countPosted(boolean isLarge) {
        if (isLarge) {
            largeSlotBits |= Frame.slotBit(posted);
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

    /** Tells whether slots have been posted that the peer does not know of, which the next frame will grant. */
    boolean hasUnannounced() {
        return posted != announced;
    }

    /**
     * Tells whether a frame must be sent for the slots' sake, even an empty one. That is so if there are slots to grant
     * and the peer is down to half of those posted, or if {@link Frame#KEEP_LARGE} has changed.
     *
     * <p>Such frames cannot go back and forth for ever. After one, the peer has all the slots; its answer uses one,
     * which leaves it more than half.
     */
    boolean owesFrame() {
        return (hasUnannounced() && announced - used <= outstanding() / 2) || keepLargeAnnounced != (largeTarget > 0);
    }

    /** Marks the posted slots as granted, and returns the flags for the header that grants them. */
    int announce() {
        announced = posted;
        keepLargeAnnounced = largeTarget > 0;
        return keepLargeAnnounced ? Frame.KEEP_LARGE : 0;
    }

    /** Returns the value for {@link Frame#SLOT_LIMIT}. */
    int limit() {
        return posted;
    }

    /** Returns the value for {@link Frame#LARGE_SLOTS}. */
    int largeSlotBits() {
        return largeSlotBits;
    }
}
