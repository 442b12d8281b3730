package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * An open handle on the file behind a shm endpoint, ours or a peer's. The endpoint's process holds an exclusive
 * {@code flock} on the file. That shows others whether it is alive, which a process id cannot do across PID namespaces.
 */
public final class ShmFile implements AutoCloseable {
    private static final Libc.open OPEN = Libc.open.makeInvoker();

    // The layout versions and field offsets of libfabric's struct smr_region, with which the file starts. Its first
    // byte is the layout version.
    private static final int LAYOUT_1_17 = 4;
    private static final long LOCK_1_17 = 24;
    private static final long SIGNAL_1_17 = 28;
    private static final long FREE_COMMANDS_1_17 = 48;
    private static final int LAYOUT_2_6 = 10;
    private static final long LOCK_2_6 = 64;
    private static final long HEADER_SIZE = 128;

    /** How many failed attempts show that the spin lock is abandoned. A live process holds it for microseconds. */
    private static final int STUCK_SAMPLES = 2500;

    private static final long SAMPLE_NANOS = TimeUnit.MICROSECONDS.toNanos(150);

    private final Path path;
    private final int descriptor;

    private ShmFile(Path path, int descriptor) {
        this.path = path;
        this.descriptor = descriptor;
    }

    public static ShmFile open(Path path) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            int descriptor = OPEN.apply(
                    arena.allocateFrom(path.toString()), Libc.O_RDWR() | Libc.O_CLOEXEC() | Libc.O_NOFOLLOW());
            if (descriptor < 0) {
                throw new IOException("cannot open " + path + "; it has gone, or ulimit -n is spent");
            }
            return new ShmFile(path, descriptor);
        }
    }

    /** Returns the user who owns the files that this process makes. */
    public static int userId() {
        return Libc.geteuid();
    }

    /** Takes the {@code flock} that marks this process as the file's owner, until {@link #close}. */
    public void own() {
        Libc.flock(descriptor, Libc.LOCK_EX());
    }

    /** Tells whether no process holds the owner's {@code flock}, as when it has died or closed the endpoint. */
    public boolean isOwnerless() {
        return Libc.flock(descriptor, Libc.LOCK_SH() | Libc.LOCK_NB()) == 0;
    }

    public void delete() {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            // The next process to use shm tries again.
        }
    }

    /**
     * Releases libfabric's spin lock in this file if a dead process holds it, since every other user would spin on it
     * for ever. Call this after a peer has died. The lock counts as abandoned if it stays taken for about half a
     * second, and the call blocks for that long. The lock's offset is known for libfabric 1.17 and 2.6 only; on other
     * versions this does nothing.
     */
    public void freeAbandonedLock() {
        MemorySegment header =
                Libc.mmap(NULL, HEADER_SIZE, Libc.PROT_READ() | Libc.PROT_WRITE(), Libc.MAP_SHARED(), descriptor, 0);
        if (header.address() == -1) {
            return;
        }
        int layout = header.get(JAVA_BYTE, 0);
        if (layout == LAYOUT_1_17 && Library.version().equals("1.17")) {
            if (!acquire(header.asSlice(LOCK_1_17))) {
                // The dead process may have used an entry of the command queue without counting it, so take one off the
                // free count, and signal the owner to look at its queue.
                header.set(JAVA_LONG, FREE_COMMANDS_1_17, Math.max(0, header.get(JAVA_LONG, FREE_COMMANDS_1_17) - 1));
                header.set(JAVA_INT, SIGNAL_1_17, 1);
            }
            Libc.pthread_spin_unlock(header.asSlice(LOCK_1_17));
        } else if (layout == LAYOUT_2_6 && Library.version().equals("2.6")) {
            acquire(header.asSlice(LOCK_2_6));
            Libc.pthread_spin_unlock(header.asSlice(LOCK_2_6));
        }
        Libc.munmap(header, HEADER_SIZE);
    }

    private static boolean acquire(MemorySegment lock) {
        for (int sample = 0; sample < STUCK_SAMPLES; sample++) {
            if (Libc.pthread_spin_trylock(lock) == 0) {
                return true;
            }
            LockSupport.parkNanos(SAMPLE_NANOS);
        }
        return false;
    }

    @Override
    public void close() {
        Libc.close(descriptor);
    }
}
