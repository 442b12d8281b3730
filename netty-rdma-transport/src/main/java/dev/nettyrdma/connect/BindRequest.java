package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.PathSettings;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.ProviderRules;
import dev.nettyrdma.provider.Subnet;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/**
 * What a {@link Listener} is to listen on.
 *
 * @param providers those that the rules gave the address when the application bound it
 * @param address the address as the application gave it
 * @param hosts what each libfabric provider must bind to serve that address. A wildcard can take two
 * @param wildcards the same for the wildcard, on which the connections take their joins
 * @param sharesPort whether {@code SO_REUSEPORT} is set, which only the {@code socket} provider can honour
 * @param socketSuffices whether only the TCP port needs to be free: the agent has put this listener in place of a stock one, or
 *     its plain socket is serving already
 * @param joinsOnly whether it takes no new connections
 */
public record BindRequest(
        ProviderRules rules,
        List<Provider> providers,
        InetSocketAddress address,
        List<InetAddress> hosts,
        List<InetAddress> wildcards,
        PathSettings paths,
        int backlog,
        boolean sharesPort,
        boolean socketSuffices,
        boolean joinsOnly) {
    /** Returns the request of a {@link JoinEntrance}. */
    static BindRequest forJoins(MoveTerms.OfServer terms, int backlog) {
        return new BindRequest(
                ProviderRules.always(List.of(Adapters.PROVIDER)),
                List.of(Adapters.PROVIDER),
                new InetSocketAddress(Subnet.addressOf(new byte[4]), 0),
                terms.wildcards(),
                terms.wildcards(),
                terms.settings(),
                backlog,
                false,
                false,
                true);
    }
}
