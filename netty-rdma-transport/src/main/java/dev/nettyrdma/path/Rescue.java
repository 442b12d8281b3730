package dev.nettyrdma.path;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One search for any path that works, after a link has broken or fallen silent. It says what to dial next, in rounds, and when
 * the answers show that the peer has gone.
 */
public final class Rescue {
    private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A search that has gone on for this long pauses ten times as long between its rounds. */
    private static final long LONG_NANOS = TimeUnit.SECONDS.toNanos(60);

    /** After this many rounds with a denial, the paths that never answer are taken to be dead too. */
    private static final int MAX_DENIED_ROUNDS = 3;

    private final @Nullable Ends left;
    private final long startNanos;

    /** The rest of this round. An empty element stands for tcp. */
    private final ArrayDeque<Optional<FabricPath>> untried = new ArrayDeque<>();

    /** Why each path that was dialled has failed. */
    private final Map<String, String> failures = new LinkedHashMap<>();

    private long nextRoundNanos;
    private boolean inRound;
    private boolean refusedOnFabric;
    private boolean refusedOverTcp;

    /** Whether a dial of this round has failed without a word from the peer's host. */
    private boolean unanswered;

    /** How many rounds in a row, this one included, have had a denial. */
    private int deniedRounds;

    /** Starts a search, for a stream that has been on this path across the fabric, or on tcp if it is null. */
    public Rescue(@Nullable Ends left, long nowNanos) {
        this.left = left;
        startNanos = nowNanos;
        nextRoundNanos = nowNanos;
    }

    public boolean isRoundDue(long nowNanos) {
        return !inRound && nowNanos - nextRoundNanos >= 0;
    }

    /**
     * Plans a round. A path that shares neither end with the one that failed comes first. tcp comes next, since it is the most
     * likely to work and the stream can move up from there. The rest follow.
     */
    public void startRound(List<FabricPath> ranked, Predicate<Ends> isSuspect, boolean mayUseTcp) {
        List<FabricPath> paths = new ArrayList<>(ranked);
        paths.sort(Comparator.comparing((FabricPath path) -> sharedEnds(path))
                .thenComparing(path -> isSuspect.test(path.ends())));
        boolean hasGoodOne = !paths.isEmpty()
                && sharedEnds(paths.getFirst()) == 0
                && !isSuspect.test(paths.getFirst().ends());
        if (hasGoodOne) {
            untried.add(Optional.of(paths.removeFirst()));
        }
        if (mayUseTcp) {
            untried.add(Optional.empty());
        }
        paths.forEach(path -> untried.add(Optional.of(path)));
        inRound = true;
        deniedRounds = refusedOnFabric || refusedOverTcp ? deniedRounds : 0;
        refusedOnFabric = false;
        refusedOverTcp = false;
        unanswered = false;
    }

    private int sharedEnds(FabricPath path) {
        return left == null
                ? 0
                : (path.ends().local().equals(left.local()) ? 1 : 0)
                        + (path.ends().remote().equals(left.remote()) ? 1 : 0);
    }

    /** Tells whether this round has another path, and ends the round if not. */
    public boolean hasNext(long nowNanos) {
        if (inRound && untried.isEmpty()) {
            inRound = false;
            nextRoundNanos = nowNanos + (nowNanos - startNanos < LONG_NANOS ? PAUSE_NANOS : 10 * PAUSE_NANOS);
        }
        return inRound;
    }

    /** Returns the path to try now, or null for tcp. */
    public @Nullable FabricPath next() {
        return untried.remove().orElse(null);
    }

    /**
     * Records a failed dial.
     *
     * @param path what {@link #next} returned
     * @param denied whether the peer's host answered that it has no such port or no such stream
     */
    public void onFailed(@Nullable FabricPath path, String why, boolean denied) {
        failures.put(path == null ? "tcp" : path.toString(), why);
        deniedRounds += denied && !refusedOnFabric && !refusedOverTcp ? 1 : 0;
        unanswered |= !denied;
        refusedOnFabric |= denied && path != null;
        refusedOverTcp |= denied && path == null;
    }

    /**
     * Tells whether the peer has gone. One denial does not show that while other paths may yet work: a server may have closed its
     * listener and kept its connections, and a device that is being removed refuses everything.
     */
    public boolean showsPeerGone(boolean hasLostLink) {
        boolean noneLeft = untried.isEmpty() && (!unanswered || deniedRounds >= MAX_DENIED_ROUNDS);
        return (refusedOnFabric && refusedOverTcp) || (hasLostLink && noneLeft && (refusedOnFabric || refusedOverTcp));
    }

    /** Lists what has been tried, for an error message. */
    public String describe() {
        return failures.isEmpty()
                ? "there is no other path"
                : failures.entrySet().stream()
                        .map(failure -> failure.getKey() + " [" + failure.getValue() + "]")
                        .collect(Collectors.joining(", "));
    }
}
