package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Libc;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Frees libfabric's spin lock in a {@link ShmFile} if a dead process holds it, since every other user would spin on it
 * for ever. The lock does not name its holder. But a process that runs holds it for microseconds, so it is abandoned if
 * it stays taken while all its living users are seen to run.
 */
public final class ShmLock {
    // The layout versions and field offsets of libfabric's struct smr_region, with which the file starts. Its first
    // byte is the layout version.
    private static final int LAYOUT_1_17 = 4;
    private static final long LOCK_1_17 = 24;
    private static final long SIGNAL_1_17 = 28;
    private static final long FREE_COMMANDS_1_17 = 48;
    private static final int LAYOUT_2_6 = 10;
    private static final long LOCK_2_6 = 64;
    private static final long HEADER_SIZE = 128;

    /** How long to try the lock while watching the heartbeats. Each owner beats every 200 ms. */
    private static final long WATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(330);

    /** How long to go on trying after that, in case a holder has only just been resumed. */
    private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private static final long SAMPLE_NANOS = TimeUnit.MICROSECONDS.toNanos(150);

    private ShmLock() {}

    /**
     * Frees the file's lock if it is abandoned. Call this after a peer has died. It blocks for up to half a second. The
     * lock's offset is known for libfabric 1.17 and 2.6 only; on other versions this does nothing.
     *
     * @param users the files of the living processes that may hold the lock
     * @return false if the lock is taken and one of them may be stopped while it holds it, so that this must be repeated
     */
    public static boolean freeIfAbandoned(ShmFile file, List<ShmFile> users) {
        MemorySegment header = Libc.mmap(
                NULL, HEADER_SIZE, Libc.PROT_READ() | Libc.PROT_WRITE(), Libc.MAP_SHARED(), file.descriptor(), 0);
        if (header.address() == -1) {
            return false;
        }
        try {
            int layout = header.get(JAVA_BYTE, 0);
            if (layout == LAYOUT_1_17 && Library.version().equals("1.17")) {
                return freeIfAbandoned(header.asSlice(LOCK_1_17), users, () -> repair117(header));
            }
            if (layout == LAYOUT_2_6 && Library.version().equals("2.6")) {
                return freeIfAbandoned(header.asSlice(LOCK_2_6), users, () -> {});
            }
            return true;
        } finally {
            Libc.munmap(header, HEADER_SIZE);
        }
    }

    private static boolean freeIfAbandoned(MemorySegment lock, List<ShmFile> users, Runnable repair) {
        long[] heartbeats = users.stream().mapToLong(ShmFile::heartbeat).toArray();
        if (!acquire(lock, WATCH_NANOS)) {
            if (!haveAllRun(users, heartbeats)) {
                return false;
            }
            if (!acquire(lock, GRACE_NANOS)) {
                repair.run();
            }
        }
        Libc.pthread_spin_unlock(lock);
        return true;
    }

    /** Tells whether each user's heartbeat has advanced. A user that has closed, or never had one, is not waited for. */
    private static boolean haveAllRun(List<ShmFile> users, long[] earlierHeartbeats) {
        for (int i = 0; i < users.size(); i++) {
            long heartbeat = users.get(i).heartbeat();
            if ((heartbeat < 0 || heartbeat == earlierHeartbeats[i])
                    && users.get(i).hasHadOwner()) {
                return false;
            }
        }
        return true;
    }

    /**
     * The dead process may have used an entry of the command queue without counting it, so this takes one off the free
     * count, and signals the owner to look at its queue.
     */
    private static void repair117(MemorySegment header) {
        header.set(JAVA_LONG, FREE_COMMANDS_1_17, Math.max(0, header.get(JAVA_LONG, FREE_COMMANDS_1_17) - 1));
        header.set(JAVA_INT, SIGNAL_1_17, 1);
    }

    /** Counts attempts and not time, so that a pause of this process does not pass for a lock that stayed taken. */
    private static boolean acquire(MemorySegment lock, long nanos) {
        for (long samples = nanos / SAMPLE_NANOS; samples > 0; samples--) {
            if (Libc.pthread_spin_trylock(lock) == 0) {
                return true;
            }
            LockSupport.parkNanos(SAMPLE_NANOS);
        }
        return false;
    }
}
