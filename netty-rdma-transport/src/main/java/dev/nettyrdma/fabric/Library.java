package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libfabric;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import org.jspecify.annotations.Nullable;

/**
 * Loads libfabric once for the process, with the {@link LibraryVariables} set. This class is thread-safe.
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

    /** Returns why libfabric cannot be used, or null if it can. The first call loads it, which can take 0.5 s. */
    public static @Nullable LinkageError failure() {
        // The result of a load is kept for good, and one that runs out of file descriptors fails or finds no devices.
        // So do not try yet; a later call can.
        if (!tried && FileDescriptorHeadroom.areScarce()) {
            return new UnsatisfiedLinkError("cannot load " + FILE + " now: " + FileDescriptorHeadroom.SCARCE);
        }
        tried = true;
        return Holder.FAILURE;
    }

    /** Tells whether {@link #failure} has already spent the time that a load takes. */
    public static boolean hasBeenTried() {
        return tried;
    }

    /** Returns the version as libfabric encodes it. */
    public static int versionCode() {
        return Libfabric.fi_version();
    }

    /** Returns the version of the loaded library, such as {@code 1.17}. */
    public static String version() {
        return format(Libfabric.fi_version());
    }

    /** Tells whether the loaded library has this version or a later one. */
    public static boolean isAtLeast(int major, int minor) {
        return versionCode() >= (major << 16 | minor);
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
        // Another copy of this class would take the first one's variables for the user's, and put them back for good.
        synchronized (ProcessWide.get("library.lock", Object::new)) {
            EnvironmentOverlay variables = LibraryVariables.forLoading();
            try (variables) {
                return loadAndInitialise();
            } finally {
                LibraryVariables.setAgainAtExit();
            }
        }
    }

    private static @Nullable LinkageError loadAndInitialise() {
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
        // Make libfabric read its variables now. Any lookup does that, except that from 1.18 verbs waits for its own.
        try (Info hints = Info.hints("verbs")) {
            hints.resolve().close();
        } catch (FabricException e) {
            // There is no device, which the first use of verbs will report.
        }
        return null;
    }

    private static String format(int version) {
        return (version >>> 16) + "." + (version & 0xFFFF);
    }
}
