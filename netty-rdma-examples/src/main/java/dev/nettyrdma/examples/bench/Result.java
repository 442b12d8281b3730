package dev.nettyrdma.examples.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The summary of one workload on one contender. The component names are the keys in {@code bench.json}.
 *
 * @param timed whether the workload's main figure is the median round trip, rather than the messages per second
 * @param median the median of each figure over the rounds
 * @param spread the distance between the quartiles of the main figure, as a share of its median
 * @param rdmaRatio rdma's main figure divided by this contender's, taken within each round and then as the median; 0 if
 *     rdma did not run
 */
record Result(
        String workload,
        boolean timed,
        String contender,
        Sample median,
        double spread,
        double rdmaRatio,
        List<Sample> rounds) {
    static Result of(Workload workload, String contender, List<Sample> rounds, List<Sample> rdmaRounds) {
        ToDoubleFunction<Sample> figure = workload.measuresLatency() ? Sample::medianMicros : Sample::messagesPerSecond;
        double[] ratios = IntStream.range(0, Math.min(rounds.size(), rdmaRounds.size()))
                .mapToDouble(
                        round -> figure.applyAsDouble(rdmaRounds.get(round)) / figure.applyAsDouble(rounds.get(round)))
                .toArray();
        Sample median = new Sample(
                median(rounds, Sample::medianMicros),
                median(rounds, Sample::p99Micros),
                median(rounds, Sample::messagesPerSecond),
                median(rounds, Sample::cpuMicrosPerMessage),
                median(rounds, Sample::heapBytesPerMessage),
                median(rounds, Sample::idleCorePercent),
                median(rounds, Sample::idleBytesPerConnection),
                median(rounds, Sample::idleSlowdown));
        double[] figures = rounds.stream().mapToDouble(figure).toArray();
        double spread = (quantile(figures, 0.75) - quantile(figures, 0.25)) / quantile(figures, 0.5);
        return new Result(
                workload.name(), workload.measuresLatency(), contender, median, spread, quantile(ratios, 0.5), rounds);
    }

    private static double median(List<Sample> rounds, ToDoubleFunction<Sample> figure) {
        return quantile(rounds.stream().mapToDouble(figure).toArray(), 0.5);
    }

    /**
     * Returns the value that this share of the values lies below, interpolating between neighbours; 0 if there are
     * none.
     */
    static double quantile(double[] values, double share) {
        if (values.length == 0) {
            return 0;
        }
        double[] sorted = Arrays.stream(values).sorted().toArray();
        double position = share * (sorted.length - 1);
        double below = sorted[(int) position];
        return below + (position % 1) * (sorted[(int) Math.ceil(position)] - below);
    }

    /** Returns round trips or messages a second, so that more is better either way. */
    double speed() {
        return timed ? 1e6 / median.medianMicros() : median.messagesPerSecond();
    }

    static String heading() {
        return "%-18s %-12s %9s %9s %12s %7s %11s %10s %10s"
                .formatted(
                        "workload",
                        "transport",
                        "median us",
                        "p99 us",
                        "messages/s",
                        "spread",
                        "CPU us/msg",
                        "heap B/msg",
                        "rdma/this");
    }

    String row() {
        String times =
                median.p99Micros() == 0 ? "" : "%9.1f %9.1f".formatted(median.medianMicros(), median.p99Micros());
        String idle = median.idleCorePercent() == 0
                ? ""
                : "  idle server: %.2f%% of a core, %.1f KiB registered each; round trip %.2f x alone"
                        .formatted(
                                median.idleCorePercent(),
                                median.idleBytesPerConnection() / 1024,
                                median.idleSlowdown());
        return "%-18s %-12s %19s %,12.0f %6.0f%% %11.2f %10.1f %10s%s"
                .formatted(
                        workload,
                        contender,
                        times,
                        median.messagesPerSecond(),
                        100 * spread,
                        median.cpuMicrosPerMessage(),
                        median.heapBytesPerMessage(),
                        rdmaRatio == 0 ? "" : "%.2f %s".formatted(rdmaRatio, timed ? "time" : "rate"),
                        idle);
    }
}
