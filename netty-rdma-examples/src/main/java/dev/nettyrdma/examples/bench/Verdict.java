package dev.nettyrdma.examples.bench;

import java.util.ArrayList;
import java.util.List;

/** Turns the ratios to epoll into a few plain lines on whether to adopt the transport. */
final class Verdict {
    /** A difference counts only if three quarters of the rounds show at least this factor. */
    private static final double MARGIN = 1.1;

    private final List<String> faster = new ArrayList<>();
    private final List<String> slower = new ArrayList<>();
    private final List<String> level = new ArrayList<>();
    private final List<String> lessCpu = new ArrayList<>();
    private final List<String> moreCpu = new ArrayList<>();
    private int fewestRounds = Integer.MAX_VALUE;

    /** Takes the results of one contender. */
    Verdict(List<Result> results) {
        for (Result result : results) {
            Result.Comparison toEpoll = result.toEpoll();
            if (toEpoll != null) {
                fewestRounds = Math.min(fewestRounds, result.rounds().size());
                add(result, toEpoll);
            }
        }
    }

    private void add(Result result, Result.Comparison toEpoll) {
        Ratio figure = toEpoll.figure();
        int better = result.timed() ? -direction(figure) : direction(figure);
        (better > 0 ? faster : better < 0 ? slower : level)
                .add("%s (%.2f x the %s)"
                        .formatted(result.workload(), figure.median(), result.timed() ? "time" : "rate"));
        if (direction(toEpoll.cpu()) != 0) {
            (direction(toEpoll.cpu()) < 0 ? lessCpu : moreCpu)
                    .add("%s (%.2f x)"
                            .formatted(result.workload(), toEpoll.cpu().median()));
        }
    }

    /** Returns 1 for a ratio that is clearly above 1, -1 for one clearly below, and otherwise 0. */
    private static int direction(Ratio ratio) {
        return ratio.lowerQuartile() >= MARGIN ? 1 : ratio.upperQuartile() <= 1 / MARGIN ? -1 : 0;
    }

    List<String> lines(MeasuredPath path) {
        List<String> lines = new ArrayList<>(List.of("Measured " + path.describe() + "."));
        if (hasEnoughRounds()) {
            addLine(lines, "Faster than epoll", faster);
            addLine(lines, "Slower than epoll", slower);
            addLine(lines, "Level with epoll, or within the noise", level);
            addLine(lines, "Less CPU for each message, both ends together", lessCpu);
            addLine(lines, "More CPU for each message, both ends together", moreCpu);
        }
        lines.add("Verdict: " + advice());
        if (!path.isAdapter()) {
            lines.add("That was no RDMA adapter, so it says nothing about one. To measure yours, run"
                    + " 'bench --quick --listen' on one host and 'bench --quick --connect HOST' on another.");
        }
        return lines;
    }

    private static void addLine(List<String> lines, String title, List<String> workloads) {
        if (!workloads.isEmpty()) {
            lines.add(title + ": " + String.join(", ", workloads) + ".");
        }
    }

    private boolean hasEnoughRounds() {
        return fewestRounds >= 3 && fewestRounds != Integer.MAX_VALUE;
    }

    private String advice() {
        if (!hasEnoughRounds()) {
            return "none. It takes three rounds beside epoll to tell a difference from noise.";
        }
        if (faster.isEmpty() && lessCpu.isEmpty()) {
            return "stay with epoll on this path. Nothing was clearly faster or cheaper.";
        }
        if (slower.isEmpty() && moreCpu.isEmpty()) {
            return "adopt it on this path. It gained, and lost nowhere.";
        }
        if (slower.isEmpty() && !faster.isEmpty()) {
            return "adopt it on this path, unless you are short of CPU where it takes more.";
        }
        return "adopt it on this path only if your traffic is like the workloads where it gained.";
    }
}
