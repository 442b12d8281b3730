package dev.nettyrdma.stream;

import java.net.ProtocolException;
import java.util.Arrays;

/**
 * Tracks how much of this end's stream is known to have reached the peer's process, and tells the peer the same. A send's
 * completion does not show that: on tcp it means only that our own kernel has the bytes.
 *
 * <p>A <em>receipt</em> is the number of frames that an end has received, which it puts in every header. A peer without
 * {@link Hello#RECEIPTS} sends none, and all that is known then is that it cannot have more than
 * {@link Frame#MAX_SLOTS} unfilled slots.
 */
final class Receipts {
    private static final int SHIFT = Integer.numberOfTrailingZeros(Frame.RECEIPT);

    /** A ring, indexed by frame number. For each unconfirmed frame it has the stream offset at which that ends. */
    private final long[] endOffsets = new long[Frame.MAX_SLOTS];

    private boolean exchanged;
    private int framesSent;
    private int framesConfirmed;
    /** Where the latest confirmed frame ends. It is ahead of {@link #bytesConfirmed} after a frame that was set aside. */
    private long confirmedEnd;

    private long bytesConfirmed;
    private int framesReceived;

    /** Whether bytes have arrived that no receipt covers yet. */
    private boolean owed;

    void open(Hello peer) {
        exchanged = peer.has(Hello.RECEIPTS);
    }

    /** Tells whether the peer sends and understands receipts. */
    boolean areExchanged() {
        return exchanged;
    }

    /** Counts an outgoing frame that ends at this stream offset, and returns the receipt for its flags. */
    int announce(long endOffset, boolean isAside) {
        endOffsets[framesSent++ & (Frame.MAX_SLOTS - 1)] = endOffset;
        owed &= isAside;
        return exchanged ? (framesReceived << SHIFT) & Frame.RECEIPT : 0;
    }

    /**
     * Counts an incoming frame, and takes its receipt.
     *
     * @param freeSlots how many slot credits this end has, counting those of this frame
     */
    void onFrame(int flags, int freeSlots) throws ProtocolException {
        framesReceived++;
        int unconfirmed = framesSent - framesConfirmed;
        int count = exchanged
                ? ((flags >>> SHIFT) - framesConfirmed) & (Frame.RECEIPT >>> SHIFT)
                : Math.max(0, unconfirmed + freeSlots - Frame.MAX_SLOTS);
        if (count > unconfirmed) {
            throw new ProtocolException("the peer confirmed frames that were not sent");
        }
        if (count > 0) {
            framesConfirmed += count;
            confirmedEnd = endOffsets[(framesConfirmed - 1) & (Frame.MAX_SLOTS - 1)];
        }
    }

    /**
     * Takes the frames that the peer has counted for bytes that it has. That holds only if the latest frame was part of the
     * stream, since an end also counts the frames that it discards.
     */
    void confirmBytes(int length) {
        owed |= exchanged && length > 0;
        bytesConfirmed = confirmedEnd;
    }

    /** Starts anew at an offset up to which the peer has the stream. The frames sent so far say nothing beyond it. */
    void resumeAt(long offset) {
        Arrays.fill(endOffsets, offset);
        confirmedEnd = offset;
        bytesConfirmed = offset;
    }

    /** Returns how many frames have arrived. The number wraps. */
    int framesReceived() {
        return framesReceived;
    }

    boolean isOwed() {
        return owed;
    }

    /** Returns the stream offset at which the latest frame ends. */
    long bytesSent() {
        return endOffsets[(framesSent - 1) & (Frame.MAX_SLOTS - 1)];
    }

    long bytesConfirmed() {
        return bytesConfirmed;
    }

    /** Returns the number of the next frame to be sent. The numbers wrap. */
    int nextFrame() {
        return framesSent;
    }

    boolean isConfirmed(int frame) {
        return framesConfirmed - frame > 0;
    }
}
