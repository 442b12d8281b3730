package dev.nettyrdma.examples.doctor;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.doctor.Report.Check;
import dev.nettyrdma.examples.doctor.Report.Status;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Tries the listed providers, and {@code verbs} and {@code tcp} in any case. A fault of a listed provider is a failure,
 * and that of another a warning, since a program with these settings would not meet it.
 */
final class ProviderChecks {
    private final List<Provider> listed;
    private final List<Device> devices;
    private final List<Check> checks = new ArrayList<>();

    ProviderChecks(List<Provider> listed, List<Device> devices) {
        this.listed = listed;
        this.devices = devices;
    }

    /** Connects to this process on each provider, and then to the server if there is one. */
    List<Check> run(@Nullable InetSocketAddress server) throws InterruptedException {
        if (!checkLibraries()) {
            return checks;
        }
        EventLoopGroup group = Transport.RDMA.newGroup(1);
        try {
            List<Provider> working = new ArrayList<>();
            for (Provider provider : Providers.ALL) {
                boolean wanted = listed.contains(provider) || provider == Providers.VERBS || provider == Providers.TCP;
                if (wanted && isPresent(provider) && connectsToItself(group, provider)) {
                    working.add(provider);
                }
            }
            // Only the listed providers count, and a server is not expected to listen on others.
            List<Provider> usable = listed.stream().filter(working::contains).toList();
            if (usable.isEmpty()) {
                checks.add(new Check(
                        "providers",
                        Status.FAILED,
                        "none of " + listed + " works here; mend that, or list another in dev.nettyrdma.providers"));
            }
            if (server != null) {
                for (Provider provider : usable) {
                    probe(
                            provider,
                            " to " + NetUtil.toSocketAddressString(server),
                            () -> Probe.connect(group, provider.toString(), server));
                }
            }
        } finally {
            Transport.RDMA.shutDown(group);
        }
        return checks;
    }

    /** Tells whether there is anything to try. {@code socket} needs Netty's epoll transport, but no libfabric. */
    private boolean checkLibraries() {
        Throwable unavailable = Rdma.unavailabilityCause();
        if (unavailable == null) {
            return true;
        }
        boolean unneeded = Epoll.isAvailable() && listed.stream().noneMatch(FabricProvider.class::isInstance);
        checks.add(new Check(
                "library", unneeded ? Status.WARNING : Status.FAILED, String.valueOf(unavailable.getMessage())));
        return unneeded;
    }

    private boolean isPresent(Provider provider) {
        if (!(provider instanceof FabricProvider fabric)) {
            return true;
        }
        if (Library.failure() != null) {
            return false; // The check of the libraries has said so.
        }
        String absence = Catalog.whyAbsent(fabric);
        if (absence != null) {
            // One list may serve machines with and without a device. A device that cannot be used is a fault.
            boolean expected = provider == Providers.VERBS && devices.isEmpty();
            checks.add(new Check(provider.toString(), expected ? Status.WARNING : faultOf(provider), absence));
        }
        return absence == null;
    }

    /** Tells whether a message came back on at least one address. */
    private boolean connectsToItself(EventLoopGroup group, Provider provider) {
        List<InetAddress> addresses = ownAddresses(provider);
        if (addresses.isEmpty()) {
            checks.add(new Check(
                    provider.toString(),
                    faultOf(provider),
                    "no RDMA port is both active and has an IP address; see the warnings about the ports"));
        }
        boolean works = false;
        for (InetAddress address : addresses) {
            works |= probe(
                    provider,
                    " on " + NetUtil.toAddressString(address),
                    () -> Probe.selfConnect(group, provider.toString(), address));
        }
        return works;
    }

    /** Returns where to try a provider: one address of each active port if it needs an RDMA device, or else loopback. */
    private List<InetAddress> ownAddresses(Provider provider) {
        return provider instanceof FabricProvider fabric && fabric.usesVerbsDevice()
                ? devices.stream()
                        .flatMap(device -> device.ports().stream())
                        .filter(Device.Port::isActive)
                        .flatMap(port -> port.addresses().stream().limit(1))
                        .toList()
                : List.of(InetAddress.getLoopbackAddress());
    }

    private boolean probe(Provider provider, String where, Callable<String> probe) {
        try {
            checks.add(new Check(provider + where, Status.OK, probe.call()));
            return true;
        } catch (Exception e) {
            checks.add(new Check(provider + where, faultOf(provider), String.valueOf(e.getMessage())));
            return false;
        }
    }

    private Status faultOf(Provider provider) {
        return listed.contains(provider) ? Status.FAILED : Status.WARNING;
    }
}
