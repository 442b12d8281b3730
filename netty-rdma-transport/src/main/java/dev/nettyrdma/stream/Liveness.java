package dev.nettyrdma.stream;

/**
 * Decides when to probe a silent peer and when to declare it dead.
 *
 * <p>The probe is sent after 40% of the timeout, and the remaining 60% counts from the probe. So a peer survives a
 * pause of half the timeout, and a pause of our own loop, however long, cannot use up the peer's time before it has
 * been probed.
 */
final class Liveness {
    enum Verdict {
        ALIVE,
        PROBE,
        DEAD
    }

    private long timeoutNanos;
    private int twentiethsBeforeProbe = 8;
    private boolean heardSinceCheck = true;
    private boolean probing;
    /** When the current wait began: at the check that last found the peer heard from, or at the probe. */
    private long sinceNanos;

    /** Sets how long the peer may be silent. A timeout of 0 turns probing off. */
    void setTimeout(long timeoutNanos) {
        this.timeoutNanos = timeoutNanos;
    }

    long timeoutNanos() {
        return timeoutNanos;
    }

    /** Probes at 45% of the timeout, so that the peer's probe comes first. One exchange then serves both ends. */
    void letPeerProbeFirst() {
        twentiethsBeforeProbe = 9;
    }

    /** Returns the time left until {@link #check} has to probe or give up, if the peer stays silent. */
    long nanosUntilDue(long nowNanos) {
        long wait = timeoutNanos / 20 * (probing ? 20 - twentiethsBeforeProbe : twentiethsBeforeProbe);
        return timeoutNanos == 0 ? Long.MAX_VALUE / 2 : wait - (nowNanos - sinceNanos);
    }

    /** Records that a frame has arrived. This runs for every frame, so {@link #check} supplies the time later. */
    void onHeard() {
        heardSinceCheck = true;
    }

    Verdict check(long nowNanos) {
        if (heardSinceCheck || timeoutNanos == 0) {
            heardSinceCheck = false;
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
