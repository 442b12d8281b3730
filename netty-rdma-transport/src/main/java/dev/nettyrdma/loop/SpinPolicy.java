package dev.nettyrdma.loop;

import java.util.concurrent.TimeUnit;

/**
 * Decides for how long an idle loop spins (polls for more work) before it sleeps, and when it yields the core
 * meanwhile. Only the loop's thread uses this.
 *
 * <p>A spin that finds work is a <em>hit</em>. One that finds none is a <em>miss</em>, and has only wasted CPU time.
 * Once more than one spin in three misses, each further miss doubles the number of spins that are skipped.
 *
 * <p>A spin can also delay the very reply that it waits for, because the kernel tends to wake a thread on its waker's
 * core, and so the peer may need this core. A long spin therefore yields between polls. As long as other threads use
 * those yields, spins yield from their start.
 *
 * <p>Yielding to a CPU-bound thread, however, loses the core for a whole time slice, whereas the kernel resumes a
 * sleeping thread at once. So after repeated long yields the policy <em>backs off</em>: for a while, spins are short
 * and never yield.
 */
final class SpinPolicy {
    private static final int TOLERATED_MISS_SCORE = 8;
    private static final int MAX_MISS_SCORE = 24;

    /**
     * How long a spin runs before it starts to yield. This is longer than a round trip, so that a loop with a core to
     * itself makes no system call for a message.
     */
    private static final long YIELD_AFTER_NANOS = TimeUnit.MICROSECONDS.toNanos(25);

    /** A yield that takes longer than this has let another thread run. */
    private static final long CONTENDED_YIELD_NANOS = TimeUnit.MICROSECONDS.toNanos(2);

    /** A yield that takes longer than this has given the core to a thread that keeps it for its whole time slice. */
    private static final long TIME_SLICE_YIELD_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    private static final long MAX_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** Spins yield from their start until this many yields in a row have found no other thread to run. */
    private static final int EAGER_YIELDS = 4;

    private final long spinNanos;

    /** Rises by two for a miss and falls by one for a hit, so it grows when more than one spin in three misses. */
    private int missScore;

    private int spinsToSkip;
    private int eagerYieldsLeft;
    private long backoffNanos;
    private long backoffUntilNanos = System.nanoTime();

    SpinPolicy(long spinNanos) {
        this.spinNanos = spinNanos;
    }

    /** Returns for how long to spin now, which may be not at all. */
    long nextSpinNanos(long nowNanos) {
        if (spinsToSkip > 0) {
            spinsToSkip--;
            return 0;
        }
        return isBackingOff(nowNanos) ? Math.min(spinNanos, YIELD_AFTER_NANOS) : spinNanos;
    }

    /** Tells whether a spin that began at {@code startNanos} should yield before its next poll. */
    boolean shouldYield(long startNanos, long nowNanos) {
        return (eagerYieldsLeft > 0 || nowNanos - startNanos >= YIELD_AFTER_NANOS) && !isBackingOff(nowNanos);
    }

    /** Records how long a yield took, which shows whether other threads want this core. */
    void onYielded(long beforeNanos, long afterNanos) {
        long nanos = afterNanos - beforeNanos;
        eagerYieldsLeft = nanos > CONTENDED_YIELD_NANOS ? EAGER_YIELDS : Math.max(0, eagerYieldsLeft - 1);
        if (nanos > TIME_SLICE_YIELD_NANOS) {
            // A single long yield may be a garbage collection, so only one that closely follows another backs off.
            boolean again = beforeNanos - backoffUntilNanos < nanos;
            backoffNanos = again ? Math.min(2 * (backoffNanos + nanos), MAX_BACKOFF_NANOS) : 0;
            backoffUntilNanos = afterNanos + backoffNanos;
        }
    }

    private boolean isBackingOff(long nowNanos) {
        return nowNanos - backoffUntilNanos < 0;
    }

    void onHit() {
        missScore = Math.max(0, missScore - 1);
        if (missScore <= TOLERATED_MISS_SCORE) {
            spinsToSkip = 0;
        }
    }

    void onMiss() {
        missScore = Math.min(missScore + 2, MAX_MISS_SCORE);
        spinsToSkip = missScore <= TOLERATED_MISS_SCORE ? 0 : 1 << ((missScore - TOLERATED_MISS_SCORE) / 2);
    }

    /** Records a sleep. While spins are being skipped, it counts as the hit or the miss that a spin would have been. */
    void onSlept(long nanos) {
        if (spinsToSkip > 0 && nanos < spinNanos) {
            onHit();
        } else if (spinsToSkip > 0) {
            missScore = Math.min(missScore + 2, MAX_MISS_SCORE);
        }
    }
}
