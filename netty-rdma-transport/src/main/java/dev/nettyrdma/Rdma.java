package dev.nettyrdma;

import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.epoll.Epoll;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether this transport can be used, as {@code Epoll} does for Netty's epoll transport.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "availability"}
 *
 * <p>Any thread may call these methods. The first call loads libfabric and can block for a moment, so do not make it on
 * an event loop.
 */
public final class Rdma {
    private Rdma() {}

    /**
     * Tells whether libfabric and Netty's epoll transport can be loaded, and Netty's version will do. That needs no
     * RDMA device, since the {@code tcp} provider works without one.
     *
     * @return true if the transport can be used
     */
    public static boolean isAvailable() {
        return unavailabilityCause() == null;
    }

    /**
     * Fails unless the transport can be used. Call it before making a group: on Netty 4.1 the JVM cannot even load
     * {@link RdmaEventLoopGroup}, and its own error does not say why.
     *
     * @throws UnsatisfiedLinkError if {@link #isAvailable()} is false; the message says what is missing and how to get
     *     it
     */
    public static void ensureAvailability() {
        Throwable cause = unavailabilityCause();
        if (cause != null) {
            Error error = new UnsatisfiedLinkError("netty-rdma is not available: " + cause.getMessage());
            error.initCause(cause);
            throw error;
        }
    }

    /**
     * Explains why the transport cannot be used.
     *
     * @return an error that says what is missing and how to get it, or null if {@link #isAvailable()} is true
     */
    public static @Nullable Throwable unavailabilityCause() {
        Throwable cause = NettyVersions.failure();
        if (cause == null) {
            cause = Library.failure();
        }
        return cause != null ? cause : Epoll.unavailabilityCause();
    }

    /**
     * Tells whether connections can use RDMA and not only its emulation. This may block while the devices are listed.
     *
     * @return true if the {@code verbs} provider has a device with an active port and an IP address
     */
    public static boolean hasDevice() {
        return isAvailable() && Catalog.whyAbsent(Providers.VERBS) == null;
    }
}
