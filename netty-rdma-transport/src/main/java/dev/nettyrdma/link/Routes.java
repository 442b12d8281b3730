package dev.nettyrdma.link;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.nio.channels.DatagramChannel;
import org.jspecify.annotations.Nullable;

/** Describes the endpoint that would reach an address. */
final class Routes {
    private Routes() {}

    /** Tells whether {@link #find} can block, once {@link Catalog#prepare} is done. */
    static boolean isSlow(Provider provider) {
        return provider == Provider.VERBS && Catalog.has(provider);
    }

    static Info find(Provider provider, @Nullable InetSocketAddress local, InetSocketAddress remote)
            throws IOException {
        Info template = Catalog.template(provider);
        if (provider == Provider.TCP) {
            return template.source(local == null ? null : inFamilyOf(remote, local))
                    .destination(remote);
        }
        template.close();
        if (remote.getAddress().isLoopbackAddress()) {
            throw new ConnectException(Diagnosis.LOOPBACK);
        }
        InetAddress source =
                local == null || local.getAddress().isAnyLocalAddress() ? sourceFor(remote) : local.getAddress();
        // Given the destination, fi_getinfo would resolve it for up to 2 s, on 2.6 under a lock that listeners need.
        try (Info hints = Catalog.hints(provider).source(new InetSocketAddress(source, 0))) {
            return hints.resolve()
                    .source(new InetSocketAddress(source, local == null ? 0 : local.getPort()))
                    .destination(remote);
        } catch (FabricException e) {
            throw new ConnectException(e.getMessage() + "; "
                    + OpenFiles.suspectBefore("the local address " + Diagnosis.notOnDevice(source)));
        }
    }

    /** Asks the kernel's routing table. Connecting a datagram socket sends nothing. */
    static InetAddress sourceFor(InetSocketAddress remote) throws IOException {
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
    static @Nullable InetSocketAddress dualStack(InetSocketAddress requested) {
        return requested.getAddress().isAnyLocalAddress() && !Boolean.getBoolean("java.net.preferIPv4Stack")
                ? new InetSocketAddress(InetAddress.ofLiteral("::"), requested.getPort())
                : null;
    }

    /** A wildcard serves either IP version, as it does on a dual-stack socket. */
    private static InetSocketAddress inFamilyOf(InetSocketAddress remote, InetSocketAddress local) throws IOException {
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
