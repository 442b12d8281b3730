package dev.nettyrdma.examples.bench;

import com.sun.management.ThreadMXBean;
import dev.nettyrdma.memory.RegisteredMemory;
import io.netty.buffer.ByteBuf;
import java.lang.management.ManagementFactory;

/** What a JVM has used so far. The CPU time is the whole process's, with the threads that compile and collect. */
record ResourceUsage(long cpuNanos, long heapBytes, long registeredBytes, long compileMillis) {
    static final int SIZE = 4 * Long.BYTES;

    static ResourceUsage now() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        return new ResourceUsage(
                ProcessCpu.nanos(0),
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

    ResourceUsage since(ResourceUsage earlier) {
        return new ResourceUsage(
                cpuNanos - earlier.cpuNanos,
                heapBytes - earlier.heapBytes,
                registeredBytes - earlier.registeredBytes,
                compileMillis - earlier.compileMillis);
    }
}
