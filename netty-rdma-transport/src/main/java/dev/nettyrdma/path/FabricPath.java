package dev.nettyrdma.path;

import dev.nettyrdma.provider.Adapter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A way across the fabric that a client may dial: from one of its adapters to one of its server's entrances. */
public record FabricPath(Adapter local, InetSocketAddress remote) {
    /** The most paths that one stream considers. Two hosts with many adapters in one subnet have far more. */
    private static final int MAX_PATHS = 32;

    /**
     * Returns the paths to an offer's addresses that this client's own subnets and routes allow. The server can therefore not
     * make it dial anywhere else.
     *
     * @param sourceFor gives the local address of the route to a destination, or null if there is none
     */
    public static List<FabricPath> to(
            AddressOffer offer, List<Adapter> adapters, Function<InetSocketAddress, @Nullable InetAddress> sourceFor) {
        List<FabricPath> paths = new ArrayList<>();
        int most = MAX_PATHS / Math.max(1, offer.entrances().size());
        for (InetSocketAddress entrance : offer.entrances().stream()
                .distinct()
                .filter(FabricPath::isOneHost)
                .toList()) {
            List<Adapter> reaching = new ArrayList<>(adapters);
            reaching.removeIf(adapter -> !adapter.subnet().contains(entrance.getAddress()));
            if (reaching.isEmpty()) {
                InetAddress source = sourceFor.apply(entrance);
                adapters.stream()
                        .filter(adapter -> adapter.address().equals(source))
                        .forEach(reaching::add);
            }
            // Each entrance starts with another adapter, so that the limit leaves none out.
            Collections.rotate(reaching, -offer.entrances().indexOf(entrance));
            reaching.stream().limit(most).forEach(adapter -> paths.add(new FabricPath(adapter, entrance)));
        }
        return List.copyOf(paths);
    }

    private static boolean isOneHost(InetSocketAddress entrance) {
        InetAddress address = entrance.getAddress();
        return entrance.getPort() != 0
                && !address.isAnyLocalAddress()
                && !address.isLoopbackAddress()
                && !address.isLinkLocalAddress()
                && !address.isMulticastAddress();
    }

    public Ends ends() {
        return new Ends(local.address(), remote.getAddress());
    }

    boolean isRouted() {
        return !local.subnet().contains(remote.getAddress());
    }

    @Override
    public String toString() {
        return local.device() + " " + ends();
    }
}
