package dev.nettyrdma.stream;

/**
 * Tells the peer, with {@link Frame#EXITING}, when a disconnect would be the clean end of an exiting process.
 *
 * <p>The kernel ends an exiting process's TCP connections in good order, but its queue pairs abruptly. The stream cannot
 * simply close first, because the application's shutdown hooks may still be using it. So it stays open, and sends the
 * notice whenever all that was flushed has been sent. Further bytes take the notice back, so that a stream which is cut
 * short ends in a reset. A write succeeds only once the peer has confirmed it, since the process may end at any moment.
 */
final class ExitNotice {
    private final ControlFlags control;
    private Receipts receipts;

    /** The stream offset up to which writes may succeed. */
    private long safeBytes;

    /** The number of the first frame with the notice that stands now. */
    private int frame;

    ExitNotice(ControlFlags control, Receipts receipts, long takenBytes) {
        this.control = control;
        this.receipts = receipts;
        safeBytes = takenBytes;
    }

    /** Goes on with the receipts of another link. */
    void onMove(Receipts next) {
        receipts = next;
    }

    /** Has a frame with bytes of the stream take the notice back, and ask for a receipt. */
    void beforePayload() {
        control.retract(Frame.EXITING);
        control.send(Frame.PROBE);
    }

    /** Has the next frame give the notice or take it back, as need be. No frame may be open. */
    void update(boolean moreToSend) {
        if (moreToSend && control.retract(Frame.EXITING)) {
            control.send(Frame.PROBE);
        } else if (!moreToSend && !control.hasSent(Frame.EXITING)) {
            frame = receipts.nextFrame();
            control.send(Frame.EXITING | Frame.PROBE);
        }
    }

    /** Tells whether the peer has the notice, and so every byte before it. */
    boolean isDelivered() {
        return control.hasSent(Frame.EXITING) && receipts.isConfirmed(frame);
    }

    /**
     * Returns the stream offset up to which writes may succeed. The last write also waits for the notice behind it,
     * because its success may be all that the exit is waiting for.
     */
    long safeBytes(long takenBytes, boolean moreToSend) {
        if (moreToSend || receipts.bytesConfirmed() < takenBytes || isDelivered()) {
            safeBytes = Math.max(safeBytes, receipts.bytesConfirmed());
        }
        return safeBytes;
    }
}
