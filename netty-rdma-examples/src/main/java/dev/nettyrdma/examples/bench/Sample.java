package dev.nettyrdma.examples.bench;

/**
 * The figures from one round of one workload. The CPU time and allocation per message are those of client and server
 * together. The idle figures are 0 except in the idle workloads. The component names are the keys in {@code
 * bench.json}, and {@code native/floor.c} prints them too.
 *
 * @param idleCorePercent the share of a core that the server uses while all its connections are idle
 * @param idleBytesPerConnection the server's registered memory, divided by the number of idle connections
 * @param idleSlowdown the round trip on a loop with idle connections, divided by that on a loop without them
 */
record Sample(
        double medianMicros,
        double p99Micros,
        double messagesPerSecond,
        double cpuMicrosPerMessage,
        double heapBytesPerMessage,
        double idleCorePercent,
        double idleBytesPerConnection,
        double idleSlowdown) {
    Sample withIdleFigures(double corePercent, double bytesPerConnection, double slowdown) {
        return new Sample(
                medianMicros,
                p99Micros,
                messagesPerSecond,
                cpuMicrosPerMessage,
                heapBytesPerMessage,
                corePercent,
                bytesPerConnection,
                slowdown);
    }
}
