package dev.nettyrdma;

import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.epoll.Epoll;
import org.jspecify.annotations.Nullable;

/** Tells whether this transport can be used. The first call loads libfabric, which can take a moment. */
public final class Rdma {
    private Rdma() {}

    /** Returns true if libfabric and Netty's epoll transport are there. That needs no RDMA device. */
    public static boolean isAvailable() {
        return unavailabilityCause() == null;
    }

    /**
     * Does nothing if {@link #isAvailable()}.
     *
     * @throws UnsatisfiedLinkError if not
     */
    public static void ensureAvailability() {
        Throwable cause = unavailabilityCause();
        if (cause != null) {
            Error error = new UnsatisfiedLinkError("netty-rdma is not available: " + cause.getMessage());
            error.initCause(cause);
            throw error;
        }
    }

    /** Returns what is missing and how to get it, or null if {@link #isAvailable()}. */
    public static @Nullable Throwable unavailabilityCause() {
        Throwable cause = Library.failure();
        return cause != null ? cause : Epoll.unavailabilityCause();
    }

    /** Returns true if the {@code verbs} provider has a device with an active port and an IP address. */
    public static boolean hasDevice() {
        return isAvailable() && Catalog.whyAbsent(Providers.VERBS) == null;
    }
}
