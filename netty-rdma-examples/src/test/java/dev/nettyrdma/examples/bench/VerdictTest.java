package dev.nettyrdma.examples.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

/** Checks the advice of {@code bench --quick} against made-up rounds. */
class VerdictTest {
    private static final MeasuredPath ADAPTER = new MeasuredPath("verbs", List.of("mlx5_0"), false);

    /** Returns a result whose rounds have these ratios to epoll, in time and in rate alike. */
    private static Result result(String workload, double cpuRatio, double... ratios) {
        return Result.of(
                Workload.named(workload),
                "rdma",
                Map.of(
                        "rdma",
                        DoubleStream.of(ratios)
                                .mapToObj(ratio -> sample(ratio, cpuRatio))
                                .toList(),
                        "epoll",
                        DoubleStream.of(ratios).mapToObj(ratio -> sample(1, 1)).toList()));
    }

    private static Sample sample(double figure, double cpu) {
        return new Sample(figure, 0, figure, 2 * cpu, cpu, cpu, 0, 0, 0, 0, 0, 0);
    }

    private static String verdict(MeasuredPath path, Result... results) {
        return String.join("\n", new Verdict(List.of(results)).lines(path));
    }

    @Test
    void lessTimeAndMoreRateAreBothGains() {
        assertThat(verdict(ADAPTER, result("pingpong-64", 1, 0.4, 0.5, 0.6), result("stream-64", 0.5, 2, 2, 2)))
                .contains("provider verbs on mlx5_0, between two hosts", "lost nowhere")
                .contains("Faster than epoll: pingpong-64 (0.50 x the time), stream-64 (2.00 x the rate).")
                .doesNotContain("no RDMA adapter");
    }

    @Test
    void aGainWithinTheNoiseIsNone() {
        assertThat(verdict(ADAPTER, result("stream-64", 1, 0.6, 1.4, 2)))
                .contains("within the noise: stream-64", "stay with epoll");
    }

    @Test
    void lossesQualifyTheAdvice() {
        assertThat(verdict(ADAPTER, result("stream-64", 3, 2, 2, 2))).contains("More CPU", "short of CPU");
        assertThat(verdict(ADAPTER, result("stream-64", 1, 2, 2, 2), result("file-8m", 1, 0.5, 0.5, 0.5)))
                .contains("Slower than epoll: file-8m", "only if your traffic");
    }

    @Test
    void aDeviceInSoftwareIsNoAdapter() {
        assertThat(verdict(new MeasuredPath("verbs", List.of("rxe0"), true), result("stream-64", 1, 2, 2, 2)))
                .contains("rxe0, a device in software", "no RDMA adapter");
    }
}
