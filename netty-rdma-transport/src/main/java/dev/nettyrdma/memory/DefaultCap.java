package dev.nettyrdma.memory;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * Chooses the cap on registered memory where the user has set none. It is the maximum heap size, as for Netty's limit on
 * direct memory, but at least 256 MiB. It is no more than half of what the heap leaves of the memory, which in a container
 * is the container's limit, because the kernel kills a process that passes that.
 */
final class DefaultCap {
    private static final long USUAL_MINIMUM = 256 << 20;

    /** Even where the heap leaves nothing, there must be room for some connections. */
    private static final long ABSOLUTE_MINIMUM = 32 << 20;

    private DefaultCap() {}

    static long ofThisJvm() {
        // A runtime that was cut down by jlink may lack the module.
        boolean canAsk = ModuleLayer.boot().findModule("jdk.management").isPresent();
        return of(Runtime.getRuntime().maxMemory(), canAsk ? totalMemory() : Long.MAX_VALUE);
    }

    private static long totalMemory() {
        return ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();
    }

    static long of(long heapBytes, long memoryBytes) {
        return Math.clamp((memoryBytes - heapBytes) / 2, ABSOLUTE_MINIMUM, Math.max(USUAL_MINIMUM, heapBytes));
    }
}
