package dev.nettyrdma.stream;

/**
 * The state of a stream whose process is about to exit, and has told the peer so with {@link Frame#EXITING}.
 *
 * <p>The kernel ends an exiting process's TCP connections in good order, but its queue pairs abruptly. The stream cannot
 * simply close first, because the application's shutdown hooks may still be using it. So it stays open, and the peer
 * takes the disconnect for a clean end. That end hides no loss, since from now on a write succeeds only when the peer
 * has confirmed it.
 *
 * @param frame the number of the first frame with the flag
 * @param takenBytes how many bytes had been taken before
 * @param byteLimit how far the peer's window reached then
 */
record ExitNotice(int frame, long takenBytes, long byteLimit) {
    /** Returns the stream offset up to which writes may succeed. */
    long safeBytes(Receipts receipts) {
        return Math.max(takenBytes, receipts.bytesConfirmed());
    }

    /**
     * Tells whether the peer has the notice and all that a socket's buffer would have held. A writer that never pauses
     * is not waited for beyond the window.
     */
    boolean isDelivered(Receipts receipts, long takenNow) {
        return receipts.isConfirmed(frame) && receipts.bytesConfirmed() >= Math.min(takenNow, byteLimit);
    }
}
