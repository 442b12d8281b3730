package dev.nettyrdma.provider;

import dev.nettyrdma.loop.Uninterrupted;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.nio.channels.DatagramChannel;

/** Chooses the local addresses with which endpoints are bound, the way the kernel and Java's sockets would. */
public final class Routes {
    private Routes() {}

    /**
     * Returns the local address that the kernel's routing table chooses for a destination. It finds out by connecting a
     * UDP socket, which sends nothing.
     */
    public static InetAddress sourceFor(InetSocketAddress remote) throws IOException {
        try (DatagramChannel socket = OpenFiles.socket(DatagramChannel::open)) {
            try {
                Uninterrupted.call(() ->
                        socket.connect(new InetSocketAddress(remote.getAddress(), Math.max(1, remote.getPort()))));
            } catch (IOException e) {
                throw new NoRouteToHostException(e.getMessage() + "; add a route to it over an RDMA interface");
            }
            return ((InetSocketAddress) socket.getLocalAddress()).getAddress();
        }
    }

    /**
     * Returns the local address in the IP version of the remote one. A wildcard is converted, since it serves either
     * version on a dual-stack socket. Any other address must already match.
     */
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
