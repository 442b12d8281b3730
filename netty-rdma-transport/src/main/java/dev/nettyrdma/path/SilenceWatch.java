package dev.nettyrdma.path;

import dev.nettyrdma.stream.Leg;
import java.util.concurrent.TimeUnit;

/**
 * Notices when a client's link has fallen silent. Only a client can dial, so it must notice even if it is the server whose
 * bytes are stuck. An idle link therefore <em>beats</em>: it sends an empty frame, which the peer's adapter acknowledges.
 *
 * <p>A loop's links between the same two addresses share a {@link Pulse}, so that one beat a second serves them all. Only
 * that loop uses these.
 */
public final class SilenceWatch {
    private static final long SILENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(1900);
    private static final long BEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(900);

    private final Leg leg;
    private final Pulse pulse;
    private int progress;
    private int silencesSeen;
    private boolean wasWaiting;
    private boolean hasBeaten;
    private long waitingSinceNanos;

    /** What the links of one path know together. */
    public static final class Pulse {
        /** When a link last beat, or was found to have had traffic. */
        private long testedNanos;

        /** How many times the path has been found silent. */
        private int silences;

        private boolean silent;

        public Pulse(long nowNanos) {
            testedNanos = nowNanos;
        }
    }

    public SilenceWatch(Leg leg, Pulse pulse) {
        this.leg = leg;
        this.pulse = pulse;
        progress = leg.progress();
        silencesSeen = pulse.silences;
    }

    /** Tells whether anything has been sent or received since the last {@link #isSilent}. */
    public boolean hasProgressed() {
        return leg.progress() != progress;
    }

    /**
     * Checks the link, which should be done each second, after its queues have been read.
     *
     * @param mayBeat whether an idle link is to be tested
     */
    public boolean isSilent(long nowNanos, boolean mayBeat) {
        boolean progressed = hasProgressed();
        progress = leg.progress();
        if (progressed) {
            pulse.silent = false;
            // A beat's own completion is already a second old, and must not put off the next.
            pulse.testedNanos = hasBeaten ? pulse.testedNanos : nowNanos;
        }
        boolean warned = silencesSeen != pulse.silences && pulse.silent;
        silencesSeen = pulse.silences;
        hasBeaten = !leg.isSending()
                && !leg.awaitsPeer()
                && (warned || (mayBeat && nowNanos - pulse.testedNanos >= BEAT_NANOS));
        if (hasBeaten) {
            pulse.testedNanos = nowNanos;
            leg.beat();
        }
        boolean waiting = leg.isSending() || leg.awaitsPeer();
        if (progressed || !waiting || !wasWaiting) {
            waitingSinceNanos = warned ? nowNanos - SILENCE_NANOS : nowNanos;
        }
        wasWaiting = waiting;
        boolean silent = waiting && nowNanos - waitingSinceNanos >= SILENCE_NANOS;
        // A wait for the peer's process says nothing about the path.
        if (silent && leg.isSending() && !pulse.silent) {
            pulse.silent = true;
            silencesSeen = ++pulse.silences;
        }
        return silent;
    }
}
