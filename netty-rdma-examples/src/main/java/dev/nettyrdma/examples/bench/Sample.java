package dev.nettyrdma.examples.bench;

/**
 * One round of one workload. Costs are those of client and server together, except for those of the idle server.
 *
 * @param idleSlowdown the round trip among idle connections, over that on a loop without them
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
    Sample amongIdle(double corePercent, double bytesPerConnection, double slowdown) {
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
