package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.Libfabric;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import org.jspecify.annotations.Nullable;

/**
 * Loads libfabric once for the process. It first sets the environment variables that turn off provider behaviour which
 * would crash the JVM or expose its memory. This class is thread-safe.
 */
public final class Library {
    /** How many peers a reliable-datagram endpoint is sized for. */
    public static final int UNIVERSE_SIZE = 120;

    private static final String FILE = "libfabric.so.1";

    private static volatile boolean tried;

    private Library() {}

    private static final class Holder {
        @SuppressWarnings("StaticAssignmentOfThrowable") // The cause is stored, as Epoll stores its own.
        static final @Nullable LinkageError FAILURE = load();
    }

    /** Returns why libfabric cannot be used, or null if it can. The first call loads it, which can take 0.2 s. */
    public static @Nullable LinkageError failure() {
        // The result of a load is kept for good, and one that runs out of file descriptors fails or finds no devices.
        // So do not try yet; a later call can.
        if (!tried && FileDescriptorHeadroom.areScarce()) {
            return new UnsatisfiedLinkError("cannot load " + FILE + " now: " + FileDescriptorHeadroom.SCARCE);
        }
        tried = true;
        return Holder.FAILURE;
    }

    /** Returns the version as libfabric encodes it. */
    public static int versionCode() {
        return Libfabric.fi_version();
    }

    /** Returns the version of the loaded library, such as {@code 1.17}. */
    public static String version() {
        return format(Libfabric.fi_version());
    }

    /** Tells whether the loaded library is of the 1.x series. */
    public static boolean isVersion1() {
        return version().startsWith("1.");
    }

    private static @Nullable LinkageError load() {
        String system = System.getProperty("os.name");
        if (!"Linux".equals(system)) {
            return new UnsatisfiedLinkError("netty-rdma needs Linux, and this is " + system);
        }
        if (!NativeMemory.isAccessible()) {
            return new UnsatisfiedLinkError("native access is denied: start the JVM with --enable-native-access="
                    + (Library.class.getModule().isNamed() ? "dev.nettyrdma,dev.nettyrdma.bindings" : "ALL-UNNAMED"));
        }
        // Debian's build links libinfinipath, which otherwise takes over SIGSEGV and so kills the JVM.
        setEnvironment("IPATH_NO_BACKTRACE", "1");
        // The registration cache patches mmap in this process and opens every registration to remote access.
        setEnvironment("FI_MR_CACHE_MAX_COUNT", "0");
        setEnvironment("FI_EFA_MR_CACHE_ENABLE", "0");
        // Opening a datagram domain otherwise starts a thread that listens on the fixed TCP port 5678.
        setEnvironment("FI_VERBS_DGRAM_USE_NAME_SERVER", "0");
        // To test cross-memory attach, shm writes into whichever process has the peer's id in this PID namespace.
        setEnvironment("FI_SHM_DISABLE_CMA", "1");
        // efa would open shm endpoints of its own, with their signal handlers.
        setEnvironment("FI_EFA_ENABLE_SHM_TRANSFER", "0");
        // Without this, rxm reposts unread receives to a connection that it has freed, and crashes. A shared receive
        // queue outlives its connections.
        setEnvironment("FI_OFI_RXM_USE_SRX", "1");
        // A frame must fit in rxm's eager buffer. For a larger message, rxm gives the peer a key to the sender's
        // memory.
        setEnvironment("FI_OFI_RXM_BUFFER_SIZE", "16384");
        // The shared queue otherwise has 4096 buffers, and pins 64 MiB for each loop.
        setDefault("FI_OFI_RXM_MSG_RX_SIZE", "512");
        // rxm multiplies its queue sizes by this. The default makes a completion queue too large for some devices.
        setDefault("FI_UNIVERSE_SIZE", Integer.toString(UNIVERSE_SIZE));
        try {
            SymbolLookup.libraryLookup(FILE, Arena.global());
        } catch (IllegalArgumentException e) {
            LinkageError error = new UnsatisfiedLinkError("cannot load " + FILE + ": install the package libfabric1"
                    + " (Debian, Ubuntu) or libfabric (Fedora, RHEL), or add its directory to LD_LIBRARY_PATH");
            error.initCause(e);
            return error;
        }
        if (Libfabric.fi_version() < Fi.NETTY_RDMA_API_VERSION()) {
            return new UnsatisfiedLinkError("libfabric " + version() + " is too old: install "
                    + format(Fi.NETTY_RDMA_API_VERSION()) + " or later");
        }
        return null;
    }

    private static void setDefault(String name, String value) {
        if (System.getenv(name) == null) {
            setEnvironment(name, value);
        }
    }

    private static void setEnvironment(String name, String value) {
        try (Arena arena = Arena.ofConfined()) {
            Libc.setenv(arena.allocateFrom(name), arena.allocateFrom(value), 1);
        }
    }

    private static String format(int version) {
        return (version >>> 16) + "." + (version & 0xFFFF);
    }
}
