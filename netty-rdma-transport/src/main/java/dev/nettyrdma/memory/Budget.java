package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.ProcessWide;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A limit on bytes that all threads share. Less important uses are refused before the limit is reached, which keeps
 * room for new connections. This class is thread-safe.
 */
public final class Budget {
    /** The priority of a request, which decides how full the budget may get to grant it. */
    public enum Claim {
        /** For what only saves a copy, such as the allocator's buffers and sends in place. Granted up to one half. */
        OPTIONAL(2),
        /** For what makes a busy connection faster, such as large slots and send buffers. Granted up to 3/4. */
        GROWTH(3),
        /** For what a connection cannot exist without. Granted up to the limit. */
        ESSENTIAL(4);

        private final int quarters;

        Claim(int quarters) {
            this.quarters = quarters;
        }
    }

    private static final long TIGHT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final AtomicLong used;
    private final long limit;
    private final String remedy;
    private final AtomicLong tightUntilNanos;

    /** What a budget has granted and refused. The process's copies of this library each have a budget over the same one. */
    record Ledger(AtomicLong used, AtomicLong tightUntilNanos) {
        static final Ledger POOLED = shared("pooled");
        static final Ledger PINNED = shared("pinned");

        static Ledger unshared() {
            return new Ledger(new AtomicLong(), new AtomicLong(System.nanoTime()));
        }

        private static Ledger shared(String name) {
            Ledger first = unshared();
            return new Ledger(
                    ProcessWide.get(name + ".used", first::used),
                    ProcessWide.get(name + ".tightUntilNanos", first::tightUntilNanos));
        }
    }

    Budget(Ledger ledger, long limit, String remedy) {
        used = ledger.used;
        tightUntilNanos = ledger.tightUntilNanos;
        this.limit = limit;
        this.remedy = remedy;
    }

    /** Counts the bytes as used, or returns false if that would exceed the claim's share of the limit. */
    public boolean tryCharge(long bytes, Claim claim) {
        for (long before = used.get(); before + bytes <= ceiling(claim); before = used.get()) {
            if (used.compareAndSet(before, before + bytes)) {
                return true;
            }
        }
        onRefused();
        return false;
    }

    /** Records that a claim was refused, here or by the kernel, so that whoever keeps idle memory gives it back. */
    public void onRefused() {
        tightUntilNanos.set(System.nanoTime() + TIGHT_NANOS);
    }

    /** Tells whether some claims are being refused, or were a moment ago. */
    boolean isTight() {
        return !hasRoom(Claim.OPTIONAL) || System.nanoTime() - tightUntilNanos.get() < 0;
    }

    public void refund(long bytes) {
        used.addAndGet(-bytes);
    }

    /** Tells whether claims of this kind are still granted. */
    public boolean hasRoom(Claim claim) {
        return used.get() < ceiling(claim);
    }

    public long used() {
        return used.get();
    }

    public long limit() {
        return limit;
    }

    /** Says, for an error message, how full the budget is and how to raise it. */
    public String explain() {
        return ByteSize.format(used()) + " of " + ByteSize.format(limit) + " in use; " + remedy;
    }

    private long ceiling(Claim claim) {
        return limit / 4 * claim.quarters;
    }
}
