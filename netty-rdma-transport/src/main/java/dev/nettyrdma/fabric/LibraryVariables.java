package dev.nettyrdma.fabric;

import java.lang.System.Logger.Level;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The environment variables that turn off provider behaviour which would crash the JVM or expose its memory. They are
 * set only while libfabric reads them, so that child processes do not inherit them.
 */
public final class LibraryVariables {
    private static final System.Logger LOGGER = System.getLogger(LibraryVariables.class.getName());

    private static final String CACHE_HARM =
            "the registration cache patches mmap in this process, and opens every registration to remote access";

    /**
     * A variable, and the value that libfabric is to see.
     *
     * @param whyForced why a user's own value is overridden, or null if it is kept
     */
    private record Variable(
            String name, String value, @Nullable String whyForced) {}

    /** Debian's build links libinfinipath, which takes over SIGSEGV and so kills the JVM unless this has a value. */
    private static final Variable NO_BACKTRACE = new Variable("IPATH_NO_BACKTRACE", "1", null);

    /** With this, rxm uses a shared receive queue, which outlives its connections. */
    private static final Variable RXM_SHARED_RECEIVES =
            new Variable("FI_OFI_RXM_USE_SRX", "1", "rxm otherwise crashes if a connection ends with a message unread");

    private static final List<Variable> ALL = List.of(
            NO_BACKTRACE,
            new Variable("FI_MR_CACHE_MAX_COUNT", "0", CACHE_HARM),
            new Variable("FI_EFA_MR_CACHE_ENABLE", "0", CACHE_HARM),
            new Variable(
                    "FI_VERBS_DGRAM_USE_NAME_SERVER", "0", "the name server would listen on the fixed TCP port 5678"),
            new Variable(
                    "FI_SHM_DISABLE_CMA",
                    "1",
                    "shm otherwise writes into whichever process has the peer's id in this PID namespace"),
            new Variable(
                    "FI_EFA_ENABLE_SHM_TRANSFER",
                    "0",
                    "efa would open shm endpoints of its own, which replace the JVM's signal handlers"),
            RXM_SHARED_RECEIVES,
            new Variable(
                    "FI_OFI_RXM_BUFFER_SIZE",
                    "16384",
                    "both ends need the same size, and with a smaller one rxm gives peers keys to the sender's memory"),
            // The shared queue otherwise has 4096 buffers, and pins 64 MiB for each loop.
            new Variable("FI_OFI_RXM_MSG_RX_SIZE", "512", null),
            // rxm multiplies its queue sizes by this. The default makes a completion queue too large for some devices.
            new Variable("FI_UNIVERSE_SIZE", Integer.toString(Library.UNIVERSE_SIZE), null));

    private LibraryVariables() {}

    /** Sets all the variables, for loading the library, and logs each value of the user's that this overrides. */
    static EnvironmentOverlay forLoading() {
        Map<String, String> values = new LinkedHashMap<>();
        for (Variable variable : ALL) {
            String users = System.getenv(variable.name);
            if (users == null || variable.whyForced != null) {
                values.put(variable.name, variable.value);
            }
            if (users != null && variable.whyForced != null && !asNumber(users).equals(variable.value)) {
                LOGGER.log(
                        Level.WARNING,
                        "Ignoring " + variable.name + "=" + users + " and using " + variable.value + ", because "
                                + variable.whyForced + ".");
            }
        }
        // Some providers set variables of their own as they load, which children must not inherit either.
        return new EnvironmentOverlay(values, EnvironmentOverlay.Undo.EVERY_CHANGE);
    }

    /**
     * Sets the one variable that is read again as the process exits. Without it, libinfinipath's destructor resets the
     * JVM's signal handlers while Java threads still run. Call this after loading, so that it precedes that destructor.
     */
    static void setAgainAtExit() {
        if (System.getenv(NO_BACKTRACE.name) == null) {
            EnvironmentOverlay.setAtExit(NO_BACKTRACE.name, NO_BACKTRACE.value);
        }
    }

    /** Sets the one variable that libfabric reads again later: on each lookup of rxm, and for each of its endpoints. */
    public static EnvironmentOverlay forRxm() {
        return new EnvironmentOverlay(
                Map.of(RXM_SHARED_RECEIVES.name, RXM_SHARED_RECEIVES.value), EnvironmentOverlay.Undo.OWN_VARIABLES);
    }

    /** Turns libfabric's other spellings of a boolean into 0 or 1. */
    private static String asNumber(String value) {
        return switch (value.toLowerCase(Locale.ROOT)) {
            case "false", "no", "off" -> "0";
            case "true", "yes", "on" -> "1";
            default -> value;
        };
    }
}
