package dev.nettyrdma.memory;

import java.util.concurrent.atomic.AtomicLong;

/** A number of bytes that all threads draw on. The less a use matters, the sooner it is refused. */
public final class Budget {
    /** Why bytes are wanted, and so how full the budget may get for them. */
    public enum Claim {
        /** Saves a copy: the allocator's buffers, sends in place. */
        OPTIONAL(2),
        /** Makes a busy connection faster: large slots and send buffers. */
        GROWTH(3),
        /** A connection cannot exist without it. */
        ESSENTIAL(4);

        private final int quarters;

        Claim(int quarters) {
            this.quarters = quarters;
        }
    }

    private final AtomicLong used = new AtomicLong();
    private final long limit;
    private final String remedy;

    Budget(long limit, String remedy) {
        this.limit = limit;
        this.remedy = remedy;
    }

    public boolean tryCharge(long bytes, Claim claim) {
        for (long before = used.get(); before + bytes <= ceiling(claim); before = used.get()) {
            if (used.compareAndSet(before, before + bytes)) {
                return true;
            }
        }
        return false;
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
