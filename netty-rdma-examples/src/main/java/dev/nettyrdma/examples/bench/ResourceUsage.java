package dev.nettyrdma.examples.bench;

import com.sun.management.ThreadMXBean;
import dev.nettyrdma.memory.RegisteredMemory;
import io.netty.buffer.ByteBuf;
import java.lang.management.ManagementFactory;
import java.util.stream.LongStream;

/** What a JVM has used so far. The CPU time leaves out the threads that compile and collect. */
record ResourceUsage(long cpuNanos, long heapBytes, long registeredBytes, long compileMillis) {
    static final int SIZE = 4 * Long.BYTES;

    static ResourceUsage now() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long cpuNanos = LongStream.of(threads.getThreadCpuTime(threads.getAllThreadIds()))
                .filter(nanos -> nanos > 0)
                .sum();
        return new ResourceUsage(
                cpuNanos,
                threads.getTotalThreadAllocatedBytes(),
                RegisteredMemory.get().pooled().used(),
                ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
    }

    static ResourceUsage read(ByteBuf in) {
        return new ResourceUsage(in.readLong(), in.readLong(), in.readLong(), in.readLong());
    }

    ByteBuf write(ByteBuf out) {
        return out.writeLong(cpuNanos)
                .writeLong(heapBytes)
                .writeLong(registeredBytes)
                .writeLong(compileMillis);
    }

    ResourceUsage plus(ResourceUsage other) {
        return new ResourceUsage(
                cpuNanos + other.cpuNanos,
                heapBytes + other.heapBytes,
                registeredBytes + other.registeredBytes,
                compileMillis + other.compileMillis);
    }
}
