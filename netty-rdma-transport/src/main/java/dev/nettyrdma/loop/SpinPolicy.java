package dev.nettyrdma.loop;

import java.util.concurrent.TimeUnit;

/**
 * Decides how a loop that has run out of work polls for more before it sleeps.
 *
 * <p>A spin that finds nothing has only burnt a core. Once more than one wait in three outlasts the spin time, each
 * further miss doubles the number of waits that go without spinning.
 *
 * <p>The core may also be the one that the peer needs, since the kernel likes to wake a thread beside its waker. So a spin
 * that is taking long offers the core to others, and as long as they take it, spins make that offer from their start. But a
 * thread that keeps the core is better met by sleeping, since the kernel lets a sleeper back in at once. Beside one, spins
 * are short and offer nothing.
 */
final class SpinPolicy {
    private static final int TOLERATED_DEBT = 8;
    private static final int MAX_DEBT = 24;

    /** Longer than a round trip, so that a loop with a core to itself makes no system call for a message. */
    private static final long PATIENCE_NANOS = TimeUnit.MICROSECONDS.toNanos(25);

    /** A yield that takes longer than this has let another thread run. */
    private static final long TAKEN_YIELD_NANOS = TimeUnit.MICROSECONDS.toNanos(2);

    /** And one this long has given the core to a thread that keeps it for its whole time slice. */
    private static final long HOGGED_YIELD_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    private static final long MAX_HOGGED_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private static final int UNTAKEN_YIELDS = 4;

    private final long spinNanos;
    private int debt;
    private int waitsToSkip;
    private int eagerYields;
    private long hoggedNanos;
    private long hoggedUntilNanos = System.nanoTime();

    SpinPolicy(long spinNanos) {
        this.spinNanos = spinNanos;
    }

    /** Returns for how long to spin now, which may be not at all. */
    long nextSpinNanos(long nowNanos) {
        if (waitsToSkip > 0) {
            waitsToSkip--;
            return 0;
        }
        return isHogged(nowNanos) ? Math.min(spinNanos, PATIENCE_NANOS) : spinNanos;
    }

    /** Tells whether to offer the core before the next poll. */
    boolean shouldYield(long startNanos, long nowNanos) {
        return (eagerYields > 0 || nowNanos - startNanos >= PATIENCE_NANOS) && !isHogged(nowNanos);
    }

    void onYielded(long beforeNanos, long afterNanos) {
        long nanos = afterNanos - beforeNanos;
        eagerYields = nanos > TAKEN_YIELD_NANOS ? UNTAKEN_YIELDS : Math.max(0, eagerYields - 1);
        if (nanos > HOGGED_YIELD_NANOS) {
            // One alone may be a garbage collection.
            boolean again = beforeNanos - hoggedUntilNanos < nanos;
            hoggedNanos = again ? Math.min(2 * (hoggedNanos + nanos), MAX_HOGGED_NANOS) : 0;
            hoggedUntilNanos = afterNanos + hoggedNanos;
        }
    }

    private boolean isHogged(long nowNanos) {
        return nowNanos - hoggedUntilNanos < 0;
    }

    void onHit() {
        debt = Math.max(0, debt - 1);
        if (debt <= TOLERATED_DEBT) {
            waitsToSkip = 0;
        }
    }

    void onMiss() {
        debt = Math.min(debt + 2, MAX_DEBT);
        waitsToSkip = debt <= TOLERATED_DEBT ? 0 : 1 << ((debt - TOLERATED_DEBT) / 2);
    }

    /** A sleep in place of a spin shows whether the spin would have paid. */
    void onSlept(long nanos) {
        if (waitsToSkip > 0 && nanos < spinNanos) {
            onHit();
        }
    }
}
