package dev.nettyrdma.examples.bench;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * The summary of one workload on one contender. The component names are the keys in {@code bench.json}.
 *
 * @param timed whether the workload's main figure is a time, rather than the messages per second
 * @param median the median of each figure over the rounds
 * @param spread the distance between the quartiles of the main figure, as a share of its median
 * @param rdmaRatio rdma's main figure divided by this contender's, taken within each round and then as the median; 0 if
 *     rdma did not run
 * @param clientCpuSecondsPerGib the CPU time for each GiB that the client sends; an echo is not counted again
 * @param toEpoll this contender's figures divided by epoll's, if that ran and is another contender
 * @param toIoUring the same for io_uring
 */
record Result(
        String workload,
        boolean timed,
        String contender,
        Sample median,
        double spread,
        double rdmaRatio,
        double clientCpuSecondsPerGib,
        double serverCpuSecondsPerGib,
        @Nullable Comparison toEpoll,
        @Nullable Comparison toIoUring,
        List<Sample> rounds) {
    /** The ratios of the main figure, and of the CPU time for each message: both ends together, and each alone. */
    record Comparison(Ratio figure, Ratio cpu, Ratio clientCpu, Ratio serverCpu) {}

    /** Summarises one contender, given the rounds of them all by name. */
    static Result of(Workload workload, String contender, Map<String, List<Sample>> all) {
        List<Sample> rounds = requireNonNull(all.get(contender));
        ToDoubleFunction<Sample> figure = workload.measuresLatency() ? Sample::medianMicros : Sample::messagesPerSecond;
        Sample median = Sample.median(rounds);
        double[] figures = rounds.stream().mapToDouble(figure).toArray();
        double millionsPerGib = workload.size() == 0 ? 0 : (1 << 30) / 1e6 / workload.size();
        return new Result(
                workload.name(),
                workload.measuresLatency(),
                contender,
                median,
                (quantile(figures, 0.75) - quantile(figures, 0.25)) / quantile(figures, 0.5),
                Ratio.of(all.getOrDefault("rdma", List.of()), rounds, figure).median(),
                median.clientCpuMicrosPerMessage() * millionsPerGib,
                median.serverCpuMicrosPerMessage() * millionsPerGib,
                compare(rounds, contender.equals("epoll") ? null : all.get("epoll"), figure),
                compare(rounds, contender.equals("io_uring") ? null : all.get("io_uring"), figure),
                rounds);
    }

    private static @Nullable Comparison compare(
            List<Sample> rounds, @Nullable List<Sample> others, ToDoubleFunction<Sample> figure) {
        return others == null
                ? null
                : new Comparison(
                        Ratio.of(rounds, others, figure),
                        Ratio.of(rounds, others, Sample::cpuMicrosPerMessage),
                        Ratio.of(rounds, others, Sample::clientCpuMicrosPerMessage),
                        Ratio.of(rounds, others, Sample::serverCpuMicrosPerMessage));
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
}
