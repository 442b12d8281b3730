package dev.nettyrdma.stream;

/**
 * Receives what a {@link Stream} has to report for the statistics. These calls are made for every frame, so they must
 * not allocate or take a lock.
 */
public interface StreamCounters {
    /** Counts a frame that has been sent, and the bytes of the stream in it. A control frame or a note has none. */
    void onFrameSent(int copiedBytes, int inPlaceBytes);

    /** Counts a frame that has arrived, whatever it holds. */
    void onFrameReceived();

    /** Counts bytes that have been kept for the reader, either in the buffer that they arrived in or in a copy. */
    void onBytesReceived(int length, boolean inPlace);

    /** Counts a writer that has begun to wait for its peer's credit. */
    void onCreditStall();

    /** Counts the end of a connection that had been established. */
    void onClosed(CloseReason reason);
}
