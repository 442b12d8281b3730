package dev.nettyrdma.examples.doctor;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.doctor.Report.Check;
import dev.nettyrdma.examples.doctor.Report.Status;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.option.LoopSettings;
import dev.nettyrdma.provider.Adapter;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.PathSettings;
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
            checkPathSettings();
            // Only the listed providers count, and a server is not expected to listen on others.
            List<Provider> usable = listed.stream().filter(working::contains).toList();
            if (usable.isEmpty()) {
                checks.add(new Check(
                        "providers",
                        Status.FAILED,
                        "none of " + listed + " works here; mend that, or list another in dev.nettyrdma.providers"));
            }
            if (server != null) {
                connectTo(server, group, usable);
            }
        } finally {
            Transport.RDMA.shutDown(group);
        }
        return checks;
    }

    /** Shows the settings for paths as they were understood, if they are set. */
    private void checkPathSettings() {
        PathSettings settings = LoopSettings.pathsFromProperties();
        if (settings.devices().isSet()) {
            List<String> unmatched = settings.devices().unmatched(Adapters.current());
            String used = "streams may use "
                    + settings.adapters().stream()
                            .map(Adapter::device)
                            .distinct()
                            .toList();
            checks.add(
                    unmatched.isEmpty()
                            ? new Check("devices", Status.OK, used)
                            : new Check(
                                    "devices",
                                    Status.WARNING,
                                    used + ", and no adapter that is up is called " + unmatched
                                            + "; check the spelling"));
        }
        if (!settings.addressMap().pairs().isEmpty()) {
            checks.add(new Check("addressMap", Status.OK, settings.addressMap().toString()));
        }
    }

    private void connectTo(InetSocketAddress server, EventLoopGroup group, List<Provider> usable)
            throws InterruptedException {
        String where = " to " + NetUtil.toSocketAddressString(server);
        int verbs = -1;
        boolean connects = false;
        for (Provider provider : usable) {
            verbs = provider == Providers.VERBS ? checks.size() : verbs;
            connects |= probe(provider, where, () -> Probe.connect(group, provider.toString(), server));
        }
        if (verbs >= 0 && connects) {
            PathChecks paths = new PathChecks(group, usable, server);
            String whyStuck = paths.whyStuck();
            if (whyStuck != null) {
                checks.set(
                        verbs,
                        new Check(
                                Providers.VERBS + where, Status.FAILED, "a connection cannot move to it: " + whyStuck));
            } else if (paths.reachesFabric() && checks.get(verbs).status() != Status.OK) {
                checks.set(
                        verbs,
                        new Check(
                                Providers.VERBS + where,
                                Status.OK,
                                "a connection starts on another provider, and moves to it"));
            }
            checks.addAll(paths.checks());
        }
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
        String barred = LoopSettings.pathsFromProperties().devices().whyNone(Adapters.current());
        if (addresses.isEmpty() && barred != null) {
            checks.add(new Check(provider.toString(), faultOf(provider), barred));
        } else if (addresses.isEmpty()) {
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
                        .filter(address -> provider != Providers.VERBS || isAllowed(address))
                        .toList()
                : List.of(InetAddress.getLoopbackAddress());
    }

    /** Tells whether {@code dev.nettyrdma.devices} lets streams use the device with this address. */
    private static boolean isAllowed(InetAddress address) {
        Adapter adapter = Adapters.current().find(address);
        return adapter == null || LoopSettings.pathsFromProperties().devices().allows(adapter);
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
