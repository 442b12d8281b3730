package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.provider.Diagnosis;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The udp side of a port, which reserves the port number. It is one path, except for a wildcard on a host whose IPv6
 * sockets do not serve IPv4, which has one for each IP version. It belongs to the port's loop.
 */
final class UdpPaths {
    /** How many ephemeral ports a bind to port 0 tries, to find one that is free in both IP versions. */
    private static final int PORT_ATTEMPTS = 16;

    /** The paths, in the order of {@link #hosts}. */
    final List<DatagramPath> all = new ArrayList<>();

    final InetSocketAddress address;

    private final List<InetAddress> hosts;

    /** A peer's entry in the address vector of the path that reaches it. */
    record Route(DatagramPath path, long address) {
        void remove() {
            path.peers.remove(address);
        }
    }

    /** Binds each of the hosts, which together serve the requested address, to one port number. */
    UdpPaths(DatagramPort port, InetSocketAddress requested, List<InetAddress> hosts) throws IOException {
        this.hosts = hosts;
        for (int attempt = 1; all.isEmpty(); attempt++) {
            try {
                bindAll(port, requested.getPort());
            } catch (FabricException e) {
                if (e.errno() != Errno.ADDRESS_IN_USE || requested.getPort() != 0 || attempt == PORT_ATTEMPTS) {
                    throw Diagnosis.ofBind(e);
                }
            }
        }
        address = new InetSocketAddress(requested.getAddress(), boundPort());
    }

    private void bindAll(DatagramPort port, int number) throws IOException {
        try (Info info = DatagramCatalog.udp()) {
            for (InetAddress host : hosts) {
                info.source(new InetSocketAddress(host, all.isEmpty() ? number : boundPort()));
                all.add(DatagramPath.open(port, info));
            }
        } catch (IOException | RuntimeException e) {
            all.forEach(DatagramPath::dispose);
            all.clear();
            throw e;
        }
    }

    private int boundPort() {
        return requireNonNull(all.getFirst().endpoint.localAddress()).getPort();
    }

    /** Enters a peer in the address vector of the path that reaches it. The caller must remove it again. */
    Route routeTo(InetSocketAddress peer) throws IOException {
        for (int i = 0; i < hosts.size(); i++) {
            if (hosts.get(i) instanceof Inet6Address == peer.getAddress() instanceof Inet6Address) {
                return new Route(all.get(i), all.get(i).peers.insert(peer));
            }
        }
        if (peer.getAddress() instanceof Inet6Address || !hosts.getFirst().isAnyLocalAddress()) {
            throw new SocketException("the local address " + address + " is of the other IP version");
        }
        // A dual-stack socket reaches an IPv4 peer by its mapped address.
        byte[] mapped = ByteBuffer.allocate(16)
                .putLong(0)
                .putInt(0xFFFF)
                .put(peer.getAddress().getAddress())
                .array();
        InetSocketAddress target = new InetSocketAddress(Inet6Address.getByAddress(null, mapped, null), peer.getPort());
        return new Route(all.getFirst(), all.getFirst().peers.insert(target));
    }
}
