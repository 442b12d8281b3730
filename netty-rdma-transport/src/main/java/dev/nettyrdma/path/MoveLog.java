package dev.nettyrdma.path;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A stream's latest moves. Its loop adds and takes them, and any thread may list them. */
public final class MoveLog {
    private static final int MAX_KEPT = 8;

    private volatile List<PathChange> latest = List.of();

    /** How many of the latest have not been taken. */
    private int untaken;

    public void add(PathChange change) {
        List<PathChange> before = latest;
        latest = Stream.concat(before.stream().skip(before.size() < MAX_KEPT ? 0 : 1), Stream.of(change))
                .toList();
        untaken = Math.min(untaken + 1, MAX_KEPT);
    }

    /** Returns the oldest move that the channel has not been told of, or null. */
    public @Nullable PathChange take() {
        return untaken == 0 ? null : latest.get(latest.size() - untaken--);
    }

    /** Returns the latest few, oldest first. */
    public List<PathChange> latest() {
        return latest;
    }
}
