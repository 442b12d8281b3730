package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.netty.util.concurrent.Future;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** Waits, but never for ever. */
public final class Await {
    private Await() {}

    public static void until(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > Environment.PATIENCE.toNanos()) {
                fail("Gave up waiting until " + what);
            }
            Thread.sleep(2L * Environment.SLOWDOWN);
        }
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

    /** Gives something that must not happen the time to. */
    public static void aMoment() throws InterruptedException {
        Thread.sleep(Environment.SLOWDOWN == 1 ? 150 : 1000);
    }
}
