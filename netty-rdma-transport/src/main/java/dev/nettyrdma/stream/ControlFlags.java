package dev.nettyrdma.stream;

import java.net.ProtocolException;

/** Tracks the header flags with which the two ends of a stream close, probe each other and announce an exit. */
final class ControlFlags {
    /** The flags that every later frame repeats, once they have been sent. */
    private static final int REPEATED = Frame.FIN | Frame.FIN_ACK | Frame.EXITING | Frame.FINAL;

    /** The flags that the next frame must carry. While there are any, a frame is sent even if it is empty. */
    private int unsent;

    private int sent;

    /** FIN, FIN_ACK and FINAL, once they have arrived, and EXITING if the latest frame had it. */
    private int received;

    private boolean answerOwed;

    /** Whether FIN was sent on an earlier link, where it may have arrived. */
    private boolean finSentBeforeMove;

    /** Has the next frame carry a flag, unless that is being repeated already. */
    void send(int flag) {
        unsent |= flag & ~sent;
    }

    /** Leaves a flag out of the frames from now on. Returns true if the peer has been sent it. */
    boolean retract(int flag) {
        boolean wasSent = hasSent(flag);
        unsent &= ~flag;
        sent &= ~flag;
        return wasSent;
    }

    /** Drops a flag that is waiting for a frame. */
    void cancel(int flag) {
        unsent &= ~flag;
    }

    boolean hasSent(int flag) {
        return (sent & flag) != 0;
    }

    boolean hasReceived(int flag) {
        return (received & flag) != 0;
    }

    /** Rejects the flags of an incoming frame if they contradict what has been sent. */
    void check(int flags) throws ProtocolException {
        if ((flags & Frame.FIN_ACK) != 0 && !hasSent(Frame.FIN) && !finSentBeforeMove) {
            throw new ProtocolException("the peer acknowledged a FIN that was not sent");
        }
    }

    /** Takes the flags of a valid frame, and prepares the answer that they call for. */
    void onFrame(int flags) {
        if ((flags & Frame.FIN) != 0) {
            send(Frame.FIN_ACK);
        }
        answerOwed |= (flags & Frame.PROBE) != 0;
        received = (received & ~Frame.EXITING) | (flags & REPEATED);
    }

    /** Takes the peer's disconnect for the FIN that it does not send if it is exiting. */
    void onPeerGone() {
        received |= hasReceived(Frame.EXITING) ? Frame.FIN : 0;
    }

    /** Takes back the flags that must follow the last byte, since bytes may be sent again, and has a frame repeat the rest. */
    void onMove() {
        finSentBeforeMove |= hasSent(Frame.FIN);
        retract(Frame.FIN | Frame.FINAL | Frame.EXITING);
        answerOwed = true;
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
