package dev.nettyrdma.path;

import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What the process knows of its paths across the fabric: how busy each is, and when one that has failed may be tried again. All
 * streams share this, so that a thousand of them cost a dead path one dial. It is thread-safe, and has no clock of its own.
 */
public final class PathHealth {
    public static final PathHealth OF_PROCESS = new PathHealth();

    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    /** The longest wait for a path that has worked before, and whose dials fail now. */
    private static final long MAX_WAIT_FOR_REPAIR = 16 * SECOND;

    /** The longest wait for a path that has never worked, or that keeps failing once it is in use. */
    private static final long MAX_WAIT = 512 * SECOND;

    /** A path that has worked for this long is forgiven its earlier losses. */
    private static final long STEADY = 60 * SECOND;

    /** The longest that one stream's trial of a path keeps the others waiting. */
    private static final long MAX_TRIAL = 10 * SECOND;

    private static final int MAX_PATHS = 8192;

    private final LinkedHashMap<Ends, History> histories = new LinkedHashMap<>(16, 0.75f, true);

    /** How many links there are, or are being dialled, by the name of the local device and by the remote address. */
    private final Map<Object, Integer> links = new HashMap<>();

    private static final class History {
        boolean works;
        boolean hasWorked;
        boolean onTrial;
        int failedDials;
        int losses;
        String lastFailure = "";

        /** When it began to work or, if it does not, when it may be tried. */
        long sinceNanos;

        History(long nowNanos) {
            sinceNanos = nowNanos;
        }

        boolean isOpen(long nowNanos) {
            return works || nowNanos - sinceNanos >= 0;
        }

        /** Tells whether nothing is known of it yet. */
        boolean isNew() {
            return !works && failedDials + losses == 0;
        }
    }

    private History historyOf(Ends ends, long nowNanos) {
        History history = histories.computeIfAbsent(ends, first -> new History(nowNanos));
        if (histories.size() > MAX_PATHS) {
            histories.pollFirstEntry();
        }
        return history;
    }

    /**
     * Sorts paths, the best first: within a subnet, since rails are often isolated; then on the loop's NUMA node; then the least
     * busy.
     *
     * @param processors those that the stream's loop may run on
     */
    public synchronized List<FabricPath> rank(List<FabricPath> paths, BigInteger processors) {
        return paths.stream()
                .sorted(Comparator.comparing(FabricPath::isRouted)
                        .thenComparing(path -> !path.local().isLocalTo(processors))
                        .thenComparing(path -> links.getOrDefault(path.local().device(), 0))
                        .thenComparing(path -> links.getOrDefault(path.remote().getAddress(), 0)))
                .toList();
    }

    /**
     * Returns the first of these paths that is worth a dial now, or null. One that is not known to work is given to one stream at a
     * time, which must report how it went. While a new path has its trial, those behind it wait too, or they would get all the
     * streams.
     */
    public synchronized @Nullable FabricPath claim(List<FabricPath> ranked, long nowNanos) {
        for (FabricPath path : ranked) {
            History history = historyOf(path.ends(), nowNanos);
            if (history.isOpen(nowNanos)) {
                history.sinceNanos = history.works ? history.sinceNanos : nowNanos + MAX_TRIAL;
                history.onTrial = !history.works;
                return path;
            }
            if (history.isNew()) {
                return null;
            }
        }
        return null;
    }

    /** Returns how long it is until one of these paths may be dialled, or until its trial should have shown something. */
    synchronized long nanosUntilOpen(List<FabricPath> paths, long nowNanos) {
        return paths.stream()
                .map(path -> historyOf(path.ends(), nowNanos))
                .mapToLong(history -> history.works || history.onTrial ? 0 : history.sinceNanos - nowNanos)
                .min()
                .orElse(0);
    }

    /** Tells whether any of these paths has not had its first trial to the end. */
    public synchronized boolean isAnyNew(List<FabricPath> paths, long nowNanos) {
        return paths.stream().anyMatch(path -> historyOf(path.ends(), nowNanos).isNew());
    }

    /** Tells whether a path has failed and not worked since. */
    public synchronized boolean isSuspect(Ends ends) {
        History history = histories.get(ends);
        return history != null && !history.works && !history.isNew();
    }

    /** Returns why a path last failed, or an empty string. */
    public synchronized String lastFailure(Ends ends) {
        History history = histories.get(ends);
        return history == null || history.works ? "" : history.lastFailure;
    }

    /** Ends a trial that has shown nothing about the path. */
    public synchronized void onAbandoned(Ends ends, long nowNanos) {
        History history = historyOf(ends, nowNanos);
        history.sinceNanos = history.onTrial ? nowNanos : history.sinceNanos;
        history.onTrial = false;
    }

    public synchronized void onWorks(Ends ends, long nowNanos) {
        History history = historyOf(ends, nowNanos);
        history.sinceNanos = history.works ? history.sinceNanos : nowNanos;
        history.works = true;
        history.onTrial = false;
        history.hasWorked = true;
        history.failedDials = 0;
    }

    /** Records a claimed dial that got no answer. Each further one doubles the wait. */
    public synchronized void onDialFailed(Ends ends, String why, long nowNanos) {
        History history = historyOf(ends, nowNanos);
        history.failedDials++;
        fail(history, why, nowNanos + backOff(history.failedDials, history.hasWorked ? MAX_WAIT_FOR_REPAIR : MAX_WAIT));
    }

    /**
     * Records that a stream has had to leave a path. Each loss that follows soon on a repair doubles the wait, against flapping.
     *
     * @return false if the path was already known to be down
     */
    public synchronized boolean onLost(Ends ends, String why, long nowNanos) {
        History history = historyOf(ends, nowNanos);
        if (!history.works && !history.isNew()) {
            return false;
        }
        history.losses = history.works && nowNanos - history.sinceNanos > STEADY ? 1 : history.losses + 1;
        fail(history, why, nowNanos + backOff(history.losses, MAX_WAIT));
        return true;
    }

    private static void fail(History history, String why, long retryNanos) {
        history.works = false;
        history.onTrial = false;
        history.lastFailure = why;
        history.sinceNanos = retryNanos;
    }

    /** Returns 2 s for the first failure, and twice as much for each further one. */
    public static long backOff(int failures) {
        return backOff(failures, MAX_WAIT);
    }

    private static long backOff(int failures, long most) {
        return Math.min(most, SECOND << Math.min(failures, 16));
    }

    /** Returns how many links the busier end of a path has. */
    synchronized int load(FabricPath path) {
        return Math.max(
                links.getOrDefault(path.local().device(), 0),
                links.getOrDefault(path.remote().getAddress(), 0));
    }

    /** Counts a link as opened, with 1, or as closed, with -1. */
    public synchronized void addLinks(String device, InetAddress remote, int change) {
        for (Object key : List.of(device, remote)) {
            links.merge(key, change, (before, added) -> before + added == 0 ? null : before + added);
        }
    }
}
