package dev.nettyrdma.examples.cli;

import java.util.List;
import org.HdrHistogram.Histogram;

/** The line of latencies that {@code pingpong} and {@code datagram} print. */
final class Percentiles {
    private Percentiles() {}

    static String inMicroseconds(Histogram nanos) {
        StringBuilder line = new StringBuilder();
        for (String percentile : List.of("50", "90", "99", "99.9")) {
            line.append("  p%s %.1f"
                    .formatted(percentile, nanos.getValueAtPercentile(Double.parseDouble(percentile)) / 1e3));
        }
        return line + "  max %.1f".formatted(nanos.getMaxValue() / 1e3);
    }
}
