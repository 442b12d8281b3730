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

/**
 * Finds and caches the kinds of datagram endpoint that this machine offers: udp, and verbs on each device. The lookup
 * can block, so {@link #prepare} does it on a helper thread before a channel binds. All loops share the result.
 */
public final class DatagramCatalog {
    private static final String UDP = "udp";

    /** The results of {@code fi_getinfo}, under {@code "udp"} or a device's name. Callers get copies. */
    private static final Map<String, Info> TEMPLATES = new ConcurrentHashMap<>();

    /** The name of the verbs device for each local IP address that can be used for datagrams. */
    private static volatile Map<InetAddress, String> devices = Map.of();

    private static volatile String whyNoUdp = "";
    private static volatile String whyNoVerbs = "";

    private DatagramCatalog() {}

    /** Repeats the lookup on a helper thread. The other methods use what the latest lookup found, and do not block. */
    public static CompletableFuture<Void> prepare() {
        return CompletableFuture.runAsync(DatagramCatalog::lookUp, HelperThreads.EXECUTOR);
    }

    private static synchronized void lookUp() {
        LinkageError failure = Library.failure();
        if (failure != null) {
            whyNoUdp = String.valueOf(failure.getMessage());
            return;
        }
        try (Info hints = Info.hints(UDP).datagrams()) {
            cacheTemplate(UDP, hints);
        } catch (FabricException e) {
            whyNoUdp = e.getMessage() + "; datagrams need libfabric's udp provider, which FI_PROVIDER must not hide";
        }
        String absence = Catalog.whyAbsent(Providers.VERBS);
        whyNoVerbs = absence != null ? absence : "";
        Map<InetAddress, String> found = new LinkedHashMap<>();
        for (Device device : absence == null ? Device.all() : List.<Device>of()) {
            try (Info hints =
                    Info.hints(Providers.VERBS.fabricName()).datagrams().domainName(device.name() + "-dgram")) {
                cacheTemplate(device.name(), hints);
                // libfabric's datagrams use a device's first port only.
                device.ports().stream()
                        .limit(1)
                        .filter(Device.Port::isActive)
                        .flatMap(port -> port.addresses().stream())
                        .forEach(address -> found.put(address, device.name()));
            } catch (FabricException e) {
                // Skip a device that has no datagram endpoints, as is the case with iWARP.
            }
        }
        devices = found;
    }

    private static void cacheTemplate(String name, Info hints) throws FabricException {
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

    /** Returns the counter to increment when a port binds without the verbs path that it wanted. */
    static Counter fallbackCounter() {
        return Catalog.fallbackFrom(Providers.VERBS);
    }

    /** Warns, once for each kind of action, that udp is used in place of a device. */
    static void reportFallback(String action, InetSocketAddress address, IOException cause) {
        FallbackLog.report(action, address, UDP, Map.of(Providers.VERBS, cause));
    }

    /** Returns the description of a udp endpoint, which the caller must close. */
    static Info udp() throws IOException {
        Info template = TEMPLATES.get(UDP);
        if (template == null) {
            throw new SocketException(whyNoUdp);
        }
        return template.copy();
    }

    /**
     * Returns the description of a verbs endpoint on the device that has a local address, or on the first device for a
     * wildcard. The caller must close it.
     */
    static Info verbs(InetAddress local) throws IOException {
        String device = local.isAnyLocalAddress()
                ? devices.values().stream().findFirst().orElse(null)
                : devices.get(local);
        if (device == null) {
            throw new BindException(
                    !whyNoVerbs.isEmpty()
                            ? whyNoVerbs
                            : OpenFiles.withDescriptorHint(DeviceDiagnosis.notOnDevice(local)));
        }
        return requireNonNull(TEMPLATES.get(device)).copy();
    }
}
