package dev.nettyrdma.examples.bench;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** One source of messages in a workload. */
interface Load {
    static Histogram newHistogram() {
        return new Histogram(TimeUnit.SECONDS.toNanos(100), 2);
    }

    /** Runs until the deadline, and completes with the number of messages. */
    CompletableFuture<Long> start(long deadlineNanos);

    Histogram roundTripNanos();
}
