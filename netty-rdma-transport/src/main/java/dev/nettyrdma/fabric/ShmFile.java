package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.timespec;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.concurrent.TimeUnit;

/**
 * An open handle on the file behind a shm endpoint or a listener's name, ours or a peer's. Its process holds an exclusive
 * {@code flock} on the file. That shows others whether it is alive, which a process id cannot do across PID namespaces.
 * It also keeps a <em>heartbeat</em> in the file's access time, which shows that it is not stopped or frozen.
 */
public final class ShmFile implements AutoCloseable {
    private static final Libc.open OPEN = Libc.open.makeInvoker();

    private static final int O_NOFOLLOW =
            "aarch64".equals(System.getProperty("os.arch")) ? Libc.NETTY_RDMA_O_NOFOLLOW_AARCH64() : Libc.O_NOFOLLOW();

    /** Heartbeats are numbers below this. As a time it is in 1970, so the kernel never sets it by itself. */
    private static final int HEARTBEATS = 1 << 20;

    private final Path path;
    private final int descriptor;
    private int lastHeartbeat;

    private ShmFile(Path path, int descriptor) {
        this.path = path;
        this.descriptor = descriptor;
    }

    public static ShmFile open(Path path) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            int descriptor =
                    OPEN.apply(arena.allocateFrom(path.toString()), Libc.O_RDWR() | Libc.O_CLOEXEC() | O_NOFOLLOW);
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

    /**
     * Takes the {@code flock} that marks this process as the file's owner, until {@link #close}. It then sets the file's
     * execute bit, for {@link #hasHadOwner}.
     */
    public void own() {
        Libc.flock(descriptor, Libc.LOCK_EX());
        Libc.fchmod(descriptor, Libc.S_IRWXU());
    }

    /**
     * Tells whether the file is still in its directory and has been through {@link #own}. One that has not is new, or is
     * from a release that sets no such mark and has no heartbeat.
     */
    public boolean hasHadOwner() {
        try {
            return Files.getPosixFilePermissions(path).contains(PosixFilePermission.OWNER_EXECUTE);
        } catch (IOException e) {
            return false;
        }
    }

    /** Advances the heartbeat. Only the owner calls this, from one thread at a time. */
    public void beat() {
        lastHeartbeat = (lastHeartbeat + 1) % HEARTBEATS;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment times = timespec.allocateArray(2, arena);
            timespec.tv_sec(times, lastHeartbeat);
            timespec.tv_nsec(timespec.asSlice(times, 1), Libc.UTIME_OMIT());
            Libc.futimens(descriptor, times);
        }
    }

    /** Returns the owner's latest heartbeat, or -1 if there is none or an access to the file has overwritten it. */
    public long heartbeat() {
        try {
            long seconds = Files.readAttributes(path, BasicFileAttributes.class)
                    .lastAccessTime()
                    .to(TimeUnit.SECONDS);
            return seconds < HEARTBEATS ? seconds : -1;
        } catch (IOException e) {
            return -1;
        }
    }

    /** Tells whether no process holds the owner's {@code flock}, as when it has died or closed the endpoint. */
    public boolean isOwnerless() {
        return Libc.flock(descriptor, Libc.LOCK_SH() | Libc.LOCK_NB()) == 0;
    }

    /** Reads this very file, even if another has taken its name since. */
    public String readText() throws IOException {
        return Files.readString(Path.of("/proc/self/fd/" + descriptor));
    }

    public void delete() {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            // The next process to use shm tries again.
        }
    }

    int descriptor() {
        return descriptor;
    }

    @Override
    public void close() {
        Libc.close(descriptor);
    }
}
