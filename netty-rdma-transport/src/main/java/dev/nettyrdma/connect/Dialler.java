package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.path.FabricPath;
import dev.nettyrdma.path.PathHealth;
import dev.nettyrdma.provider.Adapters;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Makes one stream's dials, one at a time, and keeps the {@link PathHealth} informed of them. It belongs to the connection's loop. */
final class Dialler {
    private static final PathHealth HEALTH = PathHealth.OF_PROCESS;

    private final ClientMover mover;
    private @Nullable Dial dial;

    /** What to do with the result of a dial: a link that has connected, or else the cause of the failure. */
    interface Result {
        void accept(@Nullable PathLink joined, @Nullable IOException failure);
    }

    private record Dial(
            JoinAttempt attempt,
            @Nullable FabricPath path,
            @Nullable PathLink leaving,
            Result result) {
        /** Counts the stream as if it had moved already, with 1, so that others do not all follow. -1 takes that back. */
        void count(int change) {
            if (path != null) {
                HEALTH.addLinks(path.local().device(), path.remote().getAddress(), change);
            }
            if (leaving != null) {
                HEALTH.addLinks(
                        requireNonNull(leaving.link.device()),
                        requireNonNull(leaving.ends()).remote(),
                        -change);
            }
        }
    }

    Dialler(ClientMover mover) {
        this.mover = mover;
    }

    boolean isIdle() {
        return dial == null;
    }

    /**
     * Starts a dial. No other may be under way.
     *
     * @param path a path across the fabric, or null for the application's address over tcp
     * @param leaving the working link on the fabric that the stream would leave, or null
     */
    void start(@Nullable FabricPath path, @Nullable PathLink leaving, long limitNanos, Result result) {
        MoveTerms.OfClient terms = mover.terms;
        JoinAttempt attempt = path != null
                ? new JoinAttempt(mover, Adapters.PROVIDER, path.local().address(), path.remote(), limitNanos)
                : new JoinAttempt(mover, requireNonNull(terms.tcp()), terms.bound(), terms.dialled(), limitNanos);
        Dial started = new Dial(attempt, path, leaving, result);
        dial = started;
        started.count(1);
        attempt.start();
    }

    /** Hands on the result of the dial, if it has ended. That may start the next. */
    void finishIfDone() {
        Dial ended = dial;
        if (ended != null && ended.attempt.isDone()) {
            IOException failure = ended.attempt.failure();
            PathLink joined = ended.attempt.finish();
            dial = null;
            ended.count(-1);
            if (failure != null) {
                mover.connection.counters().increment(Counter.FAILED_JOINS);
            }
            ended.result.accept(joined, failure);
        }
    }

    void cancel() {
        Dial cancelled = dial;
        if (cancelled != null) {
            dial = null;
            cancelled.count(-1);
            cancelled.attempt.cancel();
            if (cancelled.path != null) {
                HEALTH.onAbandoned(cancelled.path.ends(), System.nanoTime());
            }
        }
    }
}
