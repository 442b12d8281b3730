package dev.nettyrdma.provider;

import java.io.IOException;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.nio.channels.DatagramChannel;
import org.jspecify.annotations.Nullable;

/** Chooses the local addresses with which endpoints are bound, the way the kernel and Java's sockets would. */
public final class Routes {
    private Routes() {}

    /** Asks the kernel's routing table. Connecting a datagram socket sends nothing. */
    public static InetAddress sourceFor(InetSocketAddress remote) throws IOException {
        try (DatagramChannel socket = OpenFiles.socket(DatagramChannel::open)) {
            try {
                socket.connect(new InetSocketAddress(remote.getAddress(), Math.max(1, remote.getPort())));
            } catch (IOException e) {
                throw new NoRouteToHostException(e.getMessage() + "; add a route to it over an RDMA interface");
            }
            return ((InetSocketAddress) socket.getLocalAddress()).getAddress();
        }
    }

    /**
     * Returns the address to try binding first, if there is one. As with Java's sockets, a wildcard takes both IP versions
     * where the kernel has both.
     */
    public static @Nullable InetSocketAddress dualStack(InetSocketAddress requested) {
        return requested.getAddress().isAnyLocalAddress() && !Boolean.getBoolean("java.net.preferIPv4Stack")
                ? new InetSocketAddress(InetAddress.ofLiteral("::"), requested.getPort())
                : null;
    }

    /** A wildcard serves either IP version, as it does on a dual-stack socket. */
    static InetSocketAddress inFamilyOf(InetSocketAddress remote, InetSocketAddress local) throws IOException {
        if (local.getAddress().isAnyLocalAddress()) {
            byte[] wildcard = new byte[remote.getAddress().getAddress().length];
            return new InetSocketAddress(InetAddress.getByAddress(wildcard), local.getPort());
        }
        if (local.getAddress() instanceof Inet6Address != remote.getAddress() instanceof Inet6Address) {
            throw new BindException("the local address " + local + " is of the other IP version");
        }
        return local;
    }
}
