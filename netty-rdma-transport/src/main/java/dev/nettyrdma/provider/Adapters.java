package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.FileDescriptorHeadroom;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.loop.HelperThreads;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Keeps track of which of this machine's addresses verbs can use. Finding that out blocks, so a helper thread does it whenever
 * the answer is asked for and is a few seconds old. Any thread may call this.
 */
public final class Adapters {
    /** The provider that uses the adapters. */
    public static final MsgProvider PROVIDER = Providers.VERBS;

    private static final long MAX_AGE_NANOS = TimeUnit.SECONDS.toNanos(3);
    private static final AtomicBoolean SURVEYING = new AtomicBoolean();

    private static volatile Survey latest = new Survey(List.of(), Set.of());
    private static volatile long surveyedNanos;

    /** What the kernel showed at the last survey. libfabric is asked again only if that changes. */
    private static List<Object> lastSeen = List.of();

    /** Whether the last survey found a change. A new address takes a moment to reach its device, so the next asks again. */
    private static boolean unsettled;

    /**
     * The addresses of the interfaces that are up. A new object means that something has changed.
     *
     * @param adapters those of RDMA interfaces, IPv4 first
     * @param ordinary all the others
     */
    public record Survey(List<Adapter> adapters, Set<InetAddress> ordinary) {
        /** Returns the adapter that has this address, or null. */
        public @Nullable Adapter find(InetAddress address) {
            return adapters.stream()
                    .filter(adapter -> adapter.address().equals(address))
                    .findFirst()
                    .orElse(null);
        }

        /** Tells whether an address is in the subnet of one of the adapters. */
        public boolean isOnLink(InetAddress address) {
            return adapters.stream().anyMatch(adapter -> adapter.subnet().contains(address));
        }
    }

    private record Address(String interfaceName, Subnet subnet) {}

    private Adapters() {}

    /** Returns the latest survey, without blocking. It is empty until the {@link Catalog} has found the provider. */
    public static Survey current() {
        if (System.nanoTime() - surveyedNanos > MAX_AGE_NANOS && Catalog.has(PROVIDER) && !SURVEYING.getAndSet(true)) {
            HelperThreads.EXECUTOR.execute(() -> {
                try {
                    survey();
                } finally {
                    SURVEYING.set(false);
                }
            });
        }
        return latest;
    }

    /** Looks at the machine now. This blocks. */
    static synchronized void survey() {
        try {
            List<Address> addresses = addresses();
            List<Object> seen = List.of(addresses, Device.states());
            boolean changed = !seen.equals(lastSeen);
            if (changed || unsettled) {
                try (Info hints = PROVIDER.hints()) {
                    hints.rescan();
                }
                Survey found = classify(addresses);
                latest = found.equals(latest) ? latest : found;
            }
            // Without descriptors, every address seems ordinary.
            unsettled = (changed && !lastSeen.isEmpty()) || FileDescriptorHeadroom.areScarce();
            lastSeen = seen;
        } catch (SocketException e) {
            // Most likely there is no descriptor to ask with. The last answer stands.
        }
        surveyedNanos = System.nanoTime();
    }

    private static List<Address> addresses() throws SocketException {
        List<Address> addresses = new ArrayList<>();
        for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
            for (InterfaceAddress own : each.isUp() ? each.getInterfaceAddresses() : List.<InterfaceAddress>of()) {
                if (!own.getAddress().isLoopbackAddress() && !own.getAddress().isLinkLocalAddress()) {
                    InetAddress unscoped = Subnet.addressOf(own.getAddress().getAddress());
                    addresses.add(new Address(each.getName(), new Subnet(unscoped, own.getNetworkPrefixLength())));
                }
            }
        }
        addresses.sort(Comparator.comparing((Address own) -> own.subnet.network() instanceof Inet6Address)
                .thenComparing(Address::interfaceName));
        return addresses;
    }

    private static Survey classify(List<Address> addresses) {
        List<Adapter> adapters = new ArrayList<>();
        Set<InetAddress> ordinary = new HashSet<>();
        for (Address own : addresses) {
            try (Info hints = PROVIDER.hints().source(new InetSocketAddress(own.subnet.network(), 0));
                    Info found = hints.resolveDeviceOfSource()) {
                String device = found.domainName();
                DeviceAnchors.add(found, own.subnet.network());
                adapters.add(new Adapter(device, own.interfaceName, own.subnet, Processors.near(device)));
            } catch (FabricException e) {
                ordinary.add(own.subnet.network());
            }
        }
        return new Survey(List.copyOf(adapters), Set.copyOf(ordinary));
    }
}
