package dev.nettyrdma.stream;

/**
 * Lets one-sided access put its notes and its RDMA reads and writes in order among a stream's outgoing bytes. The
 * caller sets a fence at the offset where an operation belongs, posts the operation when the stream has taken the bytes
 * up to there, and then moves the fence.
 */
public interface SendInterleaver {
    /** The fence that holds nothing back. */
    long NO_FENCE = Long.MAX_VALUE;

    /** Stops the stream from taking bytes from the writer beyond this stream offset. */
    void setFence(long offset);

    /** Tells whether there is enough byte credit for a {@link Note.Type#WRITTEN} note. */
    boolean hasRoomForNotice();

    /** Sends a note after the bytes taken so far. Returns false if that must wait for a credit or a completion. */
    boolean send(Note note);

    /**
     * Reserves an entry in the link's send queue, after the bytes taken so far, or returns false if the queue is full.
     * The caller must then post exactly one operation, whose completion the link reports as it does a send's.
     */
    boolean tryReserveSend();
}
