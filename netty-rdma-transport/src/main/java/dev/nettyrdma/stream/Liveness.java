package dev.nettyrdma.stream;

/**
 * Decides when to probe a silent peer and when to give it up. The probe goes out after two fifths of the timeout, and
 * the rest counts from then, so a pause of half the timeout is harmless and so is any pause of our own.
 */
final class Liveness {
    enum Verdict {
        ALIVE,
        PROBE,
        DEAD
    }

    private long timeoutNanos;
    private int twentiethsBeforeProbe = 8;
    private boolean heard = true;
    private boolean probing;
    private long sinceNanos;

    /** 0 turns probing off. */
    void setTimeout(long timeoutNanos) {
        this.timeoutNanos = timeoutNanos;
    }

    long timeoutNanos() {
        return timeoutNanos;
    }

    /** Lets the peer's probe come first, since one exchange serves both ends. */
    void probeLate() {
        twentiethsBeforeProbe = 9;
    }

    /** Returns how long after the last {@link #check} the next can wait, unless the peer is heard. */
    long nanosUntilDue(long nowNanos) {
        long wait = timeoutNanos / 20 * (probing ? 20 - twentiethsBeforeProbe : twentiethsBeforeProbe);
        return timeoutNanos == 0 ? Long.MAX_VALUE / 2 : wait - (nowNanos - sinceNanos);
    }

    /** Reads no clock, since it is called for every frame. */
    void onHeard() {
        heard = true;
    }

    Verdict check(long nowNanos) {
        if (heard || timeoutNanos == 0) {
            heard = false;
            probing = false;
            sinceNanos = nowNanos;
        } else if (probing) {
            return nanosUntilDue(nowNanos) <= 0 ? Verdict.DEAD : Verdict.ALIVE;
        } else if (nanosUntilDue(nowNanos) <= 0) {
            probing = true;
            sinceNanos = nowNanos;
            return Verdict.PROBE;
        }
        return Verdict.ALIVE;
    }
}
