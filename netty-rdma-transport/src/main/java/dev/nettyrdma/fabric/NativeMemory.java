package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.rlimit;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reserves and commits virtual memory, and reads the process's limits, through libc. It needs no libfabric. */
public final class NativeMemory {
    private static final int CAP_IPC_LOCK_BIT = 14; // capabilities(7)

    private NativeMemory() {}

    /**
     * Holds the view of the whole address space. Making it needs native access, so it is in a class of its own, which
     * lets {@link NativeMemory#isAccessible} run without.
     */
    public static final class Raw {
        /** All of memory, indexed by address. As a constant, it costs compiled code no bounds or liveness check. */
        public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

        private Raw() {}
    }

    /** Returns a big-endian view of memory. It does not keep that memory from being freed. */
    public static ByteBuffer view(long address, long length) {
        return Raw.ALL.asSlice(address, length).asByteBuffer();
    }

    /** Returns a view of structs that are read or written for each message, which a cold JVM does faster this way. */
    static ByteBuffer viewOf(MemorySegment structs) {
        return view(structs.address(), structs.byteSize()).order(ByteOrder.nativeOrder());
    }

    /** Tells whether the JVM lets this library make native calls. */
    public static boolean isAccessible() {
        try {
            MemorySegment.NULL.reinterpret(0);
            return Libc.C_POINTER.byteSize() == Long.BYTES;
        } catch (IllegalCallerException | LinkageError e) {
            return false;
        }
    }

    /** Returns the size of the kernel's pages: 4 KiB on x86-64, and up to 64 KiB on aarch64. */
    public static int pageSize() {
        return Libc.getpagesize();
    }

    /** Reserves address space with no memory behind it. Returns 0 if the kernel refuses. */
    public static long reserve(long bytes) {
        int flags = Libc.MAP_PRIVATE() | Libc.MAP_ANONYMOUS() | Libc.MAP_NORESERVE();
        long address = Libc.mmap(MemorySegment.NULL, bytes, Libc.PROT_NONE(), flags, -1, 0)
                .address();
        return address == -1 ? 0 : address;
    }

    /** Makes reserved space readable and writable. Returns false if the kernel refuses. */
    public static boolean commit(long address, long bytes) {
        return Libc.mprotect(MemorySegment.ofAddress(address), bytes, Libc.PROT_READ() | Libc.PROT_WRITE()) == 0;
    }

    /**
     * Returns the pages to the system. They stay mapped, so that a stale NIO view of a released buffer reads zeros and
     * does not crash the JVM.
     */
    public static void discard(long address, long bytes) {
        Libc.madvise(MemorySegment.ofAddress(address), bytes, Libc.MADV_DONTNEED());
    }

    /** Returns how many bytes this process may pin: {@link Long#MAX_VALUE} if no limit binds it. */
    public static long lockLimit() {
        long limit = softLimit(Libc.RLIMIT_MEMLOCK());
        return limit == Long.MAX_VALUE || mayLockAnything() ? Long.MAX_VALUE : limit;
    }

    /** Returns the process's limit on a resource: {@link Long#MAX_VALUE} if it has none, or the kernel will not say. */
    static long softLimit(int resource) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limit = rlimit.allocate(arena);
            return Libc.getrlimit(resource, limit) != 0 || rlimit.rlim_cur(limit) < 0
                    ? Long.MAX_VALUE
                    : rlimit.rlim_cur(limit);
        }
    }

    /**
     * Tells whether {@code CAP_IPC_LOCK} exempts this process from the memlock limit. It does so only in the initial
     * user namespace, which is recognised by its mapping all 2^32 - 1 ids.
     */
    private static boolean mayLockAnything() {
        try {
            return Files.readString(Path.of("/proc/self/uid_map")).contains("4294967295")
                    && Files.readAllLines(Path.of("/proc/self/status")).stream()
                            .filter(line -> line.startsWith("CapEff:"))
                            .map(line -> Long.parseUnsignedLong(
                                    line.substring("CapEff:".length()).strip(), 16))
                            .anyMatch(capabilities -> (capabilities >>> CAP_IPC_LOCK_BIT & 1) != 0);
        } catch (IOException e) {
            return false;
        }
    }
}
