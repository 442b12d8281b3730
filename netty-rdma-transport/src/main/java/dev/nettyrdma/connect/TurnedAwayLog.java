package dev.nettyrdma.connect;

import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Logs the clients that were turned away for speaking another protocol. Anyone can be such a client, a health check too,
 * so one in ten minutes is a warning and the others are for debugging. Any thread may use it.
 */
public final class TurnedAwayLog {
    private static final System.Logger LOGGER = System.getLogger(TurnedAwayLog.class.getName());
    private static final long INTERVAL_MINUTES = 10;

    private final AtomicLong nextWarningNanos = new AtomicLong(System.nanoTime());

    public void report(Supplier<String> message) {
        long nowNanos = System.nanoTime();
        long due = nextWarningNanos.get();
        if (nowNanos - due >= 0
                && nextWarningNanos.compareAndSet(due, nowNanos + TimeUnit.MINUTES.toNanos(INTERVAL_MINUTES))) {
            LOGGER.log(
                    Level.WARNING,
                    message.get() + ". This is logged once in " + INTERVAL_MINUTES
                            + " minutes; RdmaStats.turnedAway() counts every time.");
        } else {
            LOGGER.log(Level.DEBUG, message);
        }
    }
}
