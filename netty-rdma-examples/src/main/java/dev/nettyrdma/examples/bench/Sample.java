package dev.nettyrdma.examples.bench;

import java.util.List;
import java.util.function.ToDoubleFunction;
import org.HdrHistogram.Histogram;

/**
 * The figures from one round of one workload. The component names are the keys in {@code bench.json}, and {@code
 * native/floor.c} prints them too. A figure that a workload does not have is 0.
 *
 * @param cpuMicrosPerMessage the CPU time of the client's and the server's whole processes together
 * @param heapBytesPerMessage what client and server allocate together
 * @param compileMillis how long the JIT compilers of both ends worked during a warm round
 * @param startupMillis the time from a new client's {@code main} to its connection
 * @param idleCorePercent the share of a core that the server uses while all its connections are idle
 * @param idleBytesPerConnection the server's registered memory, divided by the number of idle connections
 * @param idleSlowdown the round trip on a loop with idle connections, divided by that on a loop without them
 */
record Sample(
        double medianMicros,
        double p99Micros,
        double messagesPerSecond,
        double cpuMicrosPerMessage,
        double clientCpuMicrosPerMessage,
        double serverCpuMicrosPerMessage,
        double heapBytesPerMessage,
        double compileMillis,
        double startupMillis,
        double idleCorePercent,
        double idleBytesPerConnection,
        double idleSlowdown) {
    /** Makes the sample of a round from its round trips, and from what each end used during it. */
    static Sample of(Histogram nanos, long messages, long elapsedNanos, ResourceUsage client, ResourceUsage server) {
        return new Sample(
                nanos.getValueAtPercentile(50) / 1e3,
                nanos.getTotalCount() > 1 ? nanos.getValueAtPercentile(99) / 1e3 : 0,
                messages * 1e9 / elapsedNanos,
                (client.cpuNanos() + server.cpuNanos()) / 1e3 / messages,
                client.cpuNanos() / 1e3 / messages,
                server.cpuNanos() / 1e3 / messages,
                (double) (client.heapBytes() + server.heapBytes()) / messages,
                (double) (client.compileMillis() + server.compileMillis()),
                0,
                0,
                0,
                0);
    }

    /** Makes the sample of a round in new JVMs. The CPU times are in microseconds for each message. */
    static Sample cold(double messagesPerSecond, double clientCpu, double serverCpu, double startupMillis) {
        return new Sample(
                0, 0, messagesPerSecond, clientCpu + serverCpu, clientCpu, serverCpu, 0, 0, startupMillis, 0, 0, 0);
    }

    /** Returns the median of each figure. */
    static Sample median(List<Sample> rounds) {
        return new Sample(
                median(rounds, Sample::medianMicros),
                median(rounds, Sample::p99Micros),
                median(rounds, Sample::messagesPerSecond),
                median(rounds, Sample::cpuMicrosPerMessage),
                median(rounds, Sample::clientCpuMicrosPerMessage),
                median(rounds, Sample::serverCpuMicrosPerMessage),
                median(rounds, Sample::heapBytesPerMessage),
                median(rounds, Sample::compileMillis),
                median(rounds, Sample::startupMillis),
                median(rounds, Sample::idleCorePercent),
                median(rounds, Sample::idleBytesPerConnection),
                median(rounds, Sample::idleSlowdown));
    }

    private static double median(List<Sample> rounds, ToDoubleFunction<Sample> figure) {
        return Result.quantile(rounds.stream().mapToDouble(figure).toArray(), 0.5);
    }

    Sample withIdleFigures(double corePercent, double bytesPerConnection, double slowdown) {
        return new Sample(
                medianMicros,
                p99Micros,
                messagesPerSecond,
                cpuMicrosPerMessage,
                clientCpuMicrosPerMessage,
                serverCpuMicrosPerMessage,
                heapBytesPerMessage,
                compileMillis,
                startupMillis,
                corePercent,
                bytesPerConnection,
                slowdown);
    }
}
