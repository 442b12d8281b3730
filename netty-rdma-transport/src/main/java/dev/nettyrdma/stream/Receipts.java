package dev.nettyrdma.stream;

import java.net.ProtocolException;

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
    int announce(long endOffset) {
        endOffsets[framesSent++ & (Frame.MAX_SLOTS - 1)] = endOffset;
        owed = false;
        return exchanged ? (framesReceived << SHIFT) & Frame.RECEIPT : 0;
    }

    /**
     * Counts an incoming frame, and takes its receipt.
     *
     * @param freeSlots how many slot credits this end has, counting those of this frame
     */
    void onFrame(int flags, int length, int freeSlots) throws ProtocolException {
        framesReceived++;
        owed |= exchanged && length > 0;
        int unconfirmed = framesSent - framesConfirmed;
        int count = exchanged
                ? ((flags >>> SHIFT) - framesConfirmed) & (Frame.RECEIPT >>> SHIFT)
                : Math.max(0, unconfirmed + freeSlots - Frame.MAX_SLOTS);
        if (count > unconfirmed) {
            throw new ProtocolException("the peer confirmed frames that were not sent");
        }
        if (count > 0) {
            framesConfirmed += count;
            bytesConfirmed = endOffsets[(framesConfirmed - 1) & (Frame.MAX_SLOTS - 1)];
        }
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
