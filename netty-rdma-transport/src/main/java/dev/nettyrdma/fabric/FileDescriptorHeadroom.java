package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.pollfd;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Tells whether the process is about to run out of file descriptors. It opens none to find out: it polls descriptor
 * numbers, and counts those that the kernel reports as not open.
 */
public final class FileDescriptorHeadroom {
    public static final String REMEDY = "raise the limit on open files (ulimit -n)";
    public static final String SCARCE = "few descriptors are left, so " + REMEDY;

    /**
     * Fewer free descriptors than this are scarce. It is more than any one set-up opens, and so more than a failed one
     * has just closed again.
     */
    private static final int MIN_FREE = 16;

    private static final int BATCH = 256;

    private FileDescriptorHeadroom() {}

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
            // The kernel hands out the lowest free number, so the highest batch nearly always has enough free ones.
            for (int end = (int) limit; end > 0 && free < MIN_FREE; end -= BATCH) {
                free += countFree(batch, Math.max(0, end - BATCH), end);
            }
            return free < MIN_FREE;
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
