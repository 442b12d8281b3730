package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.pollfd;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Tells whether the process is about to run out of file descriptors. It takes none to find out. */
public final class SpareDescriptors {
    public static final String REMEDY = "raise the limit on open files (ulimit -n)";
    public static final String SCARCE = "few descriptors are left, so " + REMEDY;

    /** More than any one set-up takes, or gives back when it fails. */
    private static final int FEW = 16;

    private static final int BATCH = 256;

    private SpareDescriptors() {}

    public static boolean areScarce() {
        if (!NativeMemory.isAccessible()) {
            return false;
        }
        long limit = NativeMemory.softLimit(Libc.RLIMIT_NOFILE());
        if (limit > Integer.MAX_VALUE) {
            return false;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment batch = pollfd.allocateArray(BATCH, arena);
            int free = 0;
            // The kernel hands out the lowest number, so the first batch from the top nearly always settles it.
            for (int end = (int) limit; end > 0 && free < FEW; end -= BATCH) {
                free += countFree(batch, Math.max(0, end - BATCH), end);
            }
            return free < FEW;
        }
    }

    private static int countFree(MemorySegment batch, int start, int end) {
        for (int number = start; number < end; number++) {
            pollfd.fd(pollfd.asSlice(batch, number - start), number);
        }
        Libc.poll(batch, end - start, 0);
        int free = 0;
        for (int i = 0; i < end - start; i++) {
            free += pollfd.revents(pollfd.asSlice(batch, i)) == Libc.POLLNVAL() ? 1 : 0;
        }
        return free;
    }
}
