package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.ProviderRules;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/**
 * What a {@link Listener} is to listen on.
 *
 * @param address the address as the application gave it
 * @param hosts what each libfabric provider must bind to serve that address. A wildcard can take two
 * @param sharesPort whether {@code SO_REUSEPORT} is set, which only the {@code socket} provider can honour
 * @param standsIn whether the agent has put this listener in place of a stock one, which needs only its TCP port to be free
 */
public record BindRequest(
        ProviderRules rules,
        InetSocketAddress address,
        List<InetAddress> hosts,
        int backlog,
        boolean sharesPort,
        boolean standsIn) {
    List<Provider> providers() {
        return rules.forListener(address);
    }
}
