package dev.nettyrdma.examples.bench;

import org.jspecify.annotations.Nullable;

/** Formats results as a Markdown table, padded so that it also reads well in a terminal. It keeps to ASCII. */
final class Table {
    private static final String ROW =
            "| %-16s | %-11s | %13s | %7s | %6s | %10s | %10s | %15s | %15s | %11s | %8s | %s";

    private Table() {}

    static String heading() {
        String titles = ROW.formatted(
                "Workload",
                "Transport",
                "Result",
                "p99 us",
                "Spread",
                "x epoll",
                "x io_uring",
                "CPU us/message",
                "CPU s/GiB",
                "CPU x epoll",
                "Heap B",
                "Notes |");
        return "CPU is the client's / the server's.\n\n" + titles + "\n" + titles.replaceAll("[^|]", "-");
    }

    static String row(Result result) {
        Sample median = result.median();
        Result.Comparison toEpoll = result.toEpoll();
        return ROW.formatted(
                result.workload(),
                result.contender(),
                figure(result),
                number(median.p99Micros()),
                "%.0f%%".formatted(100 * result.spread()),
                ratio(result, toEpoll),
                ratio(result, result.toIoUring()),
                pair(median.clientCpuMicrosPerMessage(), median.serverCpuMicrosPerMessage()),
                pair(result.clientCpuSecondsPerGib(), result.serverCpuSecondsPerGib()),
                toEpoll == null
                        ? ""
                        : pair(toEpoll.clientCpu().median(), toEpoll.serverCpu().median()),
                number(median.heapBytesPerMessage()),
                (notes(result) + " |").strip());
    }

    /** Returns the main figure with its unit. */
    static String figure(Result result) {
        double micros = result.median().medianMicros();
        if (!result.timed()) {
            return number(result.speed()) + "/s";
        }
        return micros < 10_000 ? number(micros) + " us" : number(micros / 1e3) + " ms";
    }

    private static String ratio(Result result, Result.@Nullable Comparison comparison) {
        return comparison == null ? "" : number(comparison.figure().median()) + (result.timed() ? " time" : " rate");
    }

    private static String pair(double client, double server) {
        return client + server == 0 ? "" : number(client) + " / " + number(server);
    }

    /** Returns about three digits, or nothing for a figure that is absent. */
    private static String number(double value) {
        return value == 0 ? "" : (value < 10 ? "%.2f" : value < 100 ? "%.1f" : "%,.0f").formatted(value);
    }

    private static String notes(Result result) {
        Sample median = result.median();
        if (median.idleCorePercent() != 0) {
            return "idle server: %.2f%% of a core, %.1f KiB registered each; round trip %.2f x alone"
                    .formatted(median.idleCorePercent(), median.idleBytesPerConnection() / 1024, median.idleSlowdown());
        }
        if (median.startupMillis() != 0) {
            return "%,.0f in 2 s; connected %.0f ms after main"
                    .formatted(result.speed() * ColdWorker.MILLIS / 1e3, median.startupMillis());
        }
        return median.compileMillis() < Rounds.QUIET_COMPILE_MILLIS
                ? ""
                : "JIT %.0f ms a round".formatted(median.compileMillis());
    }
}
