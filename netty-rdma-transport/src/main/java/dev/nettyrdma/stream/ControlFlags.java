package dev.nettyrdma.stream;

import java.net.ProtocolException;

/** Tracks the header flags with which the two ends of a stream close, probe each other and announce an exit. */
final class ControlFlags {
    /** The flags that every later frame repeats, once they have been sent. */
    private static final int REPEATED = Frame.FIN | Frame.FIN_ACK | Frame.EXITING;

    /** The flags that the next frame must carry. While there are any, a frame is sent even if it is empty. */
    private int unsent;

    private int sent;

    /** FIN and FIN_ACK, once they have arrived, and EXITING if the latest frame had it. */
    private int received;

    private boolean answerOwed;

    /** Has the next frame carry a flag, unless that is being repeated already. */
    void send(int flag) {
        unsent |= flag & ~sent;
    }

    /** Drops the flags that would make a disconnect look clean. Returns true if the peer has been sent EXITING. */
    boolean retractCleanEnd() {
        boolean announced = hasSent(Frame.EXITING);
        unsent &= ~(Frame.FIN | Frame.EXITING);
        sent &= ~Frame.EXITING;
        return announced;
    }

    boolean hasSent(int flag) {
        return (sent & flag) != 0;
    }

    boolean hasReceived(int flag) {
        return (received & flag) != 0;
    }

    /** Rejects the flags of an incoming frame if they contradict what has been sent. */
    void check(int flags) throws ProtocolException {
        if ((flags & Frame.FIN_ACK) != 0 && !hasSent(Frame.FIN)) {
            throw new ProtocolException("the peer acknowledged a FIN that was not sent");
        }
    }

    /** Takes the flags of a valid frame, and prepares the answer that they call for. */
    void onFrame(int flags, boolean hasPayload) {
        if ((flags & Frame.FIN) != 0) {
            send(Frame.FIN_ACK);
        }
        // An exiting peer waits for the receipt of its notice, and of each write after that.
        boolean wantsReceipt = (flags & Frame.EXITING) != 0 && (hasPayload || !hasReceived(Frame.EXITING));
        answerOwed |= wantsReceipt || (flags & Frame.PROBE) != 0;
        received = (received & ~Frame.EXITING) | (flags & REPEATED);
    }

    /** Takes a disconnect for the FIN that an exiting peer does not send. */
    void onDisconnect() {
        received |= hasReceived(Frame.EXITING) ? Frame.FIN : 0;
    }

    boolean owesFrame() {
        return unsent != 0 || answerOwed;
    }

    /** Returns the flags for an outgoing frame, and marks them as sent. */
    int announce() {
        int flags = unsent | sent;
        sent = flags & REPEATED;
        unsent = 0;
        answerOwed = false;
        return flags;
    }
}
