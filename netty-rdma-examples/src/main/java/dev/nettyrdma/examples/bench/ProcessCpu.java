package dev.nettyrdma.examples.bench;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** Reads the CPU time of a whole process from the kernel. Java's own figure for it moves in steps of 10 ms. */
final class ProcessCpu {
    private static final MethodHandle CLOCK_GETTIME = link();

    private ProcessCpu() {}

    @SuppressWarnings("restricted")
    private static MethodHandle link() {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow("clock_gettime"),
                FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT, ValueLayout.ADDRESS));
    }

    /** Returns the nanoseconds used by the process with this id, or by this one for 0. */
    static long nanos(long pid) {
        // This is how Linux names a process's clock, and what clock_getcpuclockid returns.
        int clock = (~(int) pid << 3) | 2;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment time = arena.allocate(ValueLayout.JAVA_LONG, 2);
            if ((int) CLOCK_GETTIME.invokeExact(clock, time) == 0) {
                return time.getAtIndex(ValueLayout.JAVA_LONG, 0) * 1_000_000_000
                        + time.getAtIndex(ValueLayout.JAVA_LONG, 1);
            }
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call clock_gettime", e);
        }
        throw new IllegalStateException("cannot read the CPU time of process " + pid + ", which may have ended");
    }
}
