package dev.nettyrdma.stream;

import java.util.concurrent.atomic.AtomicLongArray;

/** One loop's counts. Only that loop adds to them, at the cost of a plain store; any thread reads them. */
@SuppressWarnings("EnumOrdinal")
public final class Counters {
    private final AtomicLongArray values = new AtomicLongArray(Counter.values().length);

    public void add(Counter counter, long amount) {
        values.setOpaque(counter.ordinal(), values.getPlain(counter.ordinal()) + amount);
    }

    public void increment(Counter counter) {
        add(counter, 1);
    }

    public long get(Counter counter) {
        return values.getOpaque(counter.ordinal());
    }
}
