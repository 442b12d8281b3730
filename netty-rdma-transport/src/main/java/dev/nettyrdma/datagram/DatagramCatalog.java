package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.DeviceDiagnosis;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.OpenFiles;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The datagram endpoints that this machine offers: udp, and verbs on each device. */
public final class DatagramCatalog {
    private static final String UDP = "udp";
    private static final Map<String, Info> TEMPLATES = new ConcurrentHashMap<>();

    private static volatile Map<InetAddress, String> devices = Map.of();
    private static volatile String udpAbsence = "";
    private static volatile String verbsAbsence = "";

    private DatagramCatalog() {}

    /** Looks them up on another thread. The other methods give what the last look found. */
    public static CompletableFuture<Void> prepare() {
        return CompletableFuture.runAsync(DatagramCatalog::lookUp, HelperThreads.EXECUTOR);
    }

    private static synchronized void lookUp() {
        LinkageError failure = Library.failure();
        if (failure != null) {
            udpAbsence = String.valueOf(failure.getMessage());
            return;
        }
        try (Info hints = Info.hints(UDP).datagrams()) {
            remember(UDP, hints);
        } catch (FabricException e) {
            udpAbsence = e.getMessage() + "; datagrams need libfabric's udp provider, which FI_PROVIDER must not hide";
        }
        String absence = Catalog.whyAbsent(Providers.VERBS);
        verbsAbsence = absence != null ? absence : "";
        Map<InetAddress, String> found = new LinkedHashMap<>();
        for (Device device : absence == null ? Device.all() : List.<Device>of()) {
            try (Info hints =
                    Info.hints(Providers.VERBS.fabricName()).datagrams().domainName(device.name() + "-dgram")) {
                remember(device.name(), hints);
                // libfabric's datagrams use a device's first port only.
                device.ports().stream()
                        .limit(1)
                        .filter(Device.Port::isActive)
                        .flatMap(port -> port.addresses().stream())
                        .forEach(address -> found.put(address, device.name()));
            } catch (FabricException e) {
                // iWARP has no datagrams.
            }
        }
        devices = found;
    }

    private static void remember(String name, Info hints) throws FabricException {
        if (!TEMPLATES.containsKey(name)) {
            TEMPLATES.put(name, hints.resolve());
        }
    }

    /** Tells whether a channel with these providers may send over a device. */
    static boolean allowsVerbs(List<Provider> providers) {
        return providers.contains(Providers.VERBS);
    }

    /** Tells whether a channel with these providers must fail rather than send its datagrams over udp. */
    static boolean requiresVerbs(List<Provider> providers) {
        return providers.equals(List.of(Providers.VERBS));
    }

    /** Returns the name of the provider of one of the two paths. */
    static String providerName(boolean overVerbs) {
        return overVerbs ? Providers.VERBS.name() : UDP;
    }

    /** Returns the counter of the binds that went without a device. */
    static Counter fallbackCounter() {
        return Catalog.fallbackFrom(Providers.VERBS);
    }

    /** Warns, once for each kind of action, that udp is used in place of a device. */
    static void reportFallback(String action, InetSocketAddress address, IOException cause) {
        FallbackLog.report(action, address, UDP, Map.of(Providers.VERBS, cause));
    }

    static Info udp() throws IOException {
        Info template = TEMPLATES.get(UDP);
        if (template == null) {
            throw new SocketException(udpAbsence);
        }
        return template.copy();
    }

    /** A wildcard stands for the first device. */
    static Info verbs(InetAddress local) throws IOException {
        String device = local.isAnyLocalAddress()
                ? devices.values().stream().findFirst().orElse(null)
                : devices.get(local);
        if (device == null) {
            throw new BindException(
                    !verbsAbsence.isEmpty()
                            ? verbsAbsence
                            : OpenFiles.suspectBefore(DeviceDiagnosis.notOnDevice(local)));
        }
        return requireNonNull(TEMPLATES.get(device)).copy();
    }
}
