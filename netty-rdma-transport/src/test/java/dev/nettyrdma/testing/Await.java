package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.nettyrdma.RdmaStats;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** Waits for conditions and futures, and fails the test if one takes longer than {@link Environment#PATIENCE}. */
public final class Await {
    /** Long enough for a message to arrive and be handled, if one is on its way. */
    public static final Duration MOMENT = Duration.ofMillis(Environment.SLOWDOWN == 1 ? 150 : 1000);

    private Await() {}

    public static void until(String what, Callable<Boolean> condition) throws Exception {
        if (!isTrueWithin(Environment.PATIENCE, condition)) {
            fail("Gave up waiting until " + what);
        }
    }

    /** Waits for a condition that may never hold, such as the answer to a datagram, and returns whether it did. */
    public static boolean isTrueWithin(Duration limit, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > limit.toNanos()) {
                return false;
            }
            pause();
        }
        return true;
    }

    /** Proves that nothing happens: the assertions must hold from now until a {@link #MOMENT} has passed. */
    public static void assertStays(Runnable assertions) throws InterruptedException {
        assertStays(MOMENT, assertions);
    }

    /** Proves that nothing happens: the assertions must hold from now until this time has passed. */
    public static void assertStays(Duration time, Runnable assertions) throws InterruptedException {
        for (long start = System.nanoTime(); System.nanoTime() - start < time.toNanos(); pause()) {
            assertions.run();
        }
        assertions.run();
    }

    /** Waits until a group's loops sleep: a whole period must pass in which they poll no more often than this. */
    public static void untilAsleep(RdmaStats stats, Duration period, int maxPolls) throws Exception {
        until("the loops poll at most " + maxPolls + " times in " + period, () -> {
            long before = stats.polls();
            return !isTrueWithin(period, () -> stats.polls() - before > maxPolls);
        });
    }

    /**
     * Waits until a loop has run the tasks that are queued now, and has then polled and dispatched. A timer does this,
     * because Netty runs those that are due only after the loop's next round of I/O.
     */
    public static void nextTurn(EventLoop loop) throws InterruptedException {
        success(loop.submit(() -> {}));
        success(loop.schedule(() -> {}, 1, TimeUnit.MILLISECONDS));
    }

    private static void pause() throws InterruptedException {
        Thread.sleep(2L * Environment.SLOWDOWN);
    }

    public static <F extends Future<?>> F success(F future) throws InterruptedException {
        done(future).sync();
        return future;
    }

    public static Throwable failure(Future<?> future) throws InterruptedException {
        assertThat(done(future).cause()).as("the cause of " + future).isNotNull();
        return future.cause();
    }

    public static <F extends Future<?>> F done(F future) throws InterruptedException {
        if (!future.await(Environment.PATIENCE.toMillis())) {
            fail("Gave up waiting for " + future);
        }
        return future;
    }

    public static <T> T result(java.util.concurrent.Future<T> future) throws Exception {
        return future.get(Environment.PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
    }
}
