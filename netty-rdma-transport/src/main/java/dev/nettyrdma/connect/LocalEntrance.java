package dev.nettyrdma.connect;

import dev.nettyrdma.provider.ListenerName;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.provider.SocketProvider;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How the clients of a provider for one host reach a listener whose TCP port belongs to the {@code socket} provider. Their
 * requests come in at a loopback port that the kernel has chosen, which they learn from a {@link ListenerName}. There is
 * one such port for each IP version that the listener serves. This belongs to the listener's loop.
 */
final class LocalEntrance {
    private static final System.Logger LOGGER = System.getLogger(LocalEntrance.class.getName());

    private final MsgProvider over;

    /** The addresses that the listener serves, by the loopback address of their IP version. */
    private final Map<InetAddress, InetAddress> served = new LinkedHashMap<>();

    private final Map<ListeningEndpoint, ListenerName> names = new HashMap<>();

    /**
     * Prepares an entrance.
     *
     * @param hosts what the listener binds. The IPv6 wildcard stands for both versions
     */
    LocalEntrance(MsgProvider over, List<InetAddress> hosts) throws IOException {
        this.over = over;
        ListenerName.prepareDirectory();
        for (InetAddress host : hosts) {
            if (host.isAnyLocalAddress()) {
                served.put(NetUtil.LOCALHOST4, ListenerName.wildcardLike(NetUtil.LOCALHOST4));
            }
            served.put(ListenerName.loopbackLike(host), host);
        }
    }

    /** Tells whether a provider with this list needs an entrance, at the server and at the client. */
    static boolean isNeeded(Provider provider, Collection<Provider> listed) {
        return isPossible(provider) && listed.stream().anyMatch(SocketProvider.class::isInstance);
    }

    static boolean isPossible(Provider provider) {
        return provider instanceof RdmProvider rdm && rdm.isForOneHost();
    }

    /**
     * Redirects a connect to the entrance of the listener that it is meant for, or returns null if that has none. The
     * connect comes from the address that was dialled, as it would on TCP, which tells the server what that address was.
     */
    static FallbackConnector.@Nullable Target redirect(FallbackConnector.Target target) {
        InetSocketAddress entrance = ListenerName.find(target.remote());
        if (entrance == null) {
            return null;
        }
        InetSocketAddress local = target.local();
        if (local == null || local.getAddress().isAnyLocalAddress()) {
            local = new InetSocketAddress(target.remote().getAddress(), local == null ? 0 : local.getPort());
        }
        return target.at(entrance, local);
    }

    /** Returns the address that a client which came in by an entrance has dialled. */
    static InetSocketAddress dialledBy(@Nullable InetSocketAddress client, InetSocketAddress listener) {
        return client != null && listener.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(client.getAddress(), listener.getPort())
                : listener;
    }

    /** Tells whether the listener's endpoints on this provider are those of the entrance. */
    boolean uses(MsgProvider provider) {
        return provider == over;
    }

    /** Returns the loopback addresses to listen on, IPv4's first. */
    Set<InetAddress> hosts() {
        return served.keySet();
    }

    /** Leaves a name for each of these endpoints that belongs to the entrance, and takes back all others. */
    void publish(List<ListeningEndpoint> open, int port) {
        names.entrySet().removeIf(entry -> {
            boolean outdated =
                    !open.contains(entry.getKey()) || entry.getValue().isMissing();
            if (outdated) {
                entry.getValue().close();
            }
            return outdated;
        });
        for (ListeningEndpoint endpoint : open) {
            if (uses(endpoint.provider()) && !names.containsKey(endpoint)) {
                InetSocketAddress address = new InetSocketAddress(served.get(endpoint.host()), port);
                try {
                    ListenerName.prepareDirectory();
                    names.put(
                            endpoint,
                            ListenerName.publish(address, endpoint.address().getPort()));
                } catch (IOException e) {
                    LOGGER.log(System.Logger.Level.DEBUG, () -> "Cannot leave a name for " + address + " yet: " + e);
                }
            }
        }
    }
}
