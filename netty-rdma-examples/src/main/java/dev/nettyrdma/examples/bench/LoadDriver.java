package dev.nettyrdma.examples.bench;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** Generates a workload's messages on one connection, or one sequence of gRPC calls, for one round. */
interface LoadDriver {
    static Histogram newHistogram() {
        return new Histogram(TimeUnit.SECONDS.toNanos(100), 2);
    }

    /** Starts sending until the deadline, a {@link System#nanoTime()}. The future gives the number of messages sent. */
    CompletableFuture<Long> start(long deadlineNanos);

    /** Returns the round-trip times, if it takes any. They may be read once the future of {@link #start} is complete. */
    default Histogram roundTripNanos() {
        return newHistogram();
    }
}
