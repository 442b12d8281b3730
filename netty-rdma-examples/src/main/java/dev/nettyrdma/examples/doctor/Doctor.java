package dev.nettyrdma.examples.doctor;

import static java.util.Objects.requireNonNull;

import com.google.gson.GsonBuilder;
import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.examples.cli.HostAndPort;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.doctor.Report.Check;
import dev.nettyrdma.examples.doctor.Report.Status;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.NativeMemory;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import io.netty.util.Version;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Describes the machine, tries each provider, and says how to fix what is wrong. */
@Command(name = "doctor", description = "Checks this machine, or the path to a server. Exits 1 if a check fails.")
public final class Doctor implements Callable<Integer> {
    private static final long RECOMMENDED_MEMLOCK_BYTES = 64 << 20;

    @Spec
    private @Nullable CommandSpec command;

    @Option(
            names = "--connect",
            paramLabel = "HOST:PORT",
            converter = HostAndPort.class,
            description = "Also try each listed provider against this netty-rdma server.")
    private @Nullable InetSocketAddress server;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    private final List<Check> checks = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        List<Device> devices = Device.all();
        Throwable unavailable = Rdma.unavailabilityCause();
        if (unavailable == null) {
            checkPorts(devices);
            checkProviders(devices);
        } else {
            checks.add(new Check("library", Status.FAILED, String.valueOf(unavailable.getMessage())));
        }
        boolean healthy = checks.stream().noneMatch(check -> check.status() == Status.FAILED);
        Report report = new Report(healthy, versions(), limits(), ports(devices), checks);
        PrintWriter out = requireNonNull(command).commandLine().getOut();
        if (json) {
            out.println(new GsonBuilder()
                    .setPrettyPrinting()
                    .serializeNulls()
                    .disableHtmlEscaping()
                    .create()
                    .toJson(report));
        } else {
            report.print(out);
        }
        out.flush();
        return healthy ? 0 : 1;
    }

    private static Map<String, String> versions() {
        Map<String, String> versions = new LinkedHashMap<>();
        versions.put("libfabric", Library.failure() == null ? Library.version() : "none");
        versions.put("library", loadedLibrary());
        Version netty = Version.identify().get("netty-transport");
        versions.put("netty", netty == null ? "unknown" : netty.artifactVersion());
        versions.put("java", Runtime.version().toString());
        versions.put("kernel", System.getProperty("os.version"));
        return versions;
    }

    /** Returns the path of the libfabric that this process has loaded, since a machine can have several. */
    private static String loadedLibrary() {
        return read(Path.of("/proc/self/maps")).stream()
                .flatMap(String::lines)
                .filter(line -> line.contains("/libfabric.so"))
                .map(line -> line.substring(line.indexOf('/')))
                .findFirst()
                .orElse("not loaded");
    }

    private static Map<String, String> limits() {
        long memlock = NativeMemory.isAccessible() ? NativeMemory.lockLimit() : 0;
        Map<String, String> limits = new LinkedHashMap<>();
        limits.put("memlock", memlock == Long.MAX_VALUE ? "unlimited" : ByteSize.format(memlock));
        limits.put("maxRegisteredMemory", ByteSize.format(RegisteredMemory.configuredCap()));
        read(Path.of("/proc/self/limits")).stream()
                .flatMap(String::lines)
                .filter(line -> line.startsWith("Max open files"))
                .forEach(line -> limits.put("openFiles", line.split("\\s+", -1)[3]));
        return limits;
    }

    private static List<Report.Port> ports(List<Device> devices) {
        List<Report.Port> ports = new ArrayList<>();
        for (Device device : devices) {
            for (Device.Port port : device.ports()) {
                Path defaults = Path.of("/sys/kernel/config/rdma_cm", device.name(), "ports", port.number());
                ports.add(new Report.Port(
                        device.name(),
                        port.number(),
                        port.state(),
                        port.linkLayer(),
                        port.interfaces(),
                        port.addresses().stream().map(NetUtil::toAddressString).toList(),
                        read(defaults.resolve("default_roce_mode")).orElse(null),
                        read(defaults.resolve("default_roce_tos")).orElse(null)));
            }
        }
        return ports;
    }

    private void checkPorts(List<Device> devices) {
        for (Device device : devices) {
            for (Device.Port port : device.ports()) {
                String name = device.name() + " port " + port.number();
                if (!port.isActive()) {
                    checks.add(new Check(
                            name,
                            Status.WARNING,
                            "it is " + port.state()
                                    + "; check the cable, 'ip link', and on InfiniBand the subnet manager"));
                } else if (port.addresses().isEmpty()) {
                    checks.add(
                            new Check(name, Status.WARNING, "it has no IP address; give one to " + port.interfaces()));
                }
            }
        }
        if (!devices.isEmpty() && NativeMemory.lockLimit() < RECOMMENDED_MEMLOCK_BYTES) {
            checks.add(
                    new Check(
                            "memlock",
                            Status.WARNING,
                            "with " + ByteSize.format(NativeMemory.lockLimit())
                                    + " few connections get large windows; raise it (ulimit -l, LimitMEMLOCK=) or grant CAP_IPC_LOCK"));
        }
    }

    private void checkProviders(List<Device> devices) throws InterruptedException {
        List<FabricProvider> usable = new ArrayList<>();
        for (FabricProvider provider : providersToCheck()) {
            String absence = Catalog.whyAbsent(provider);
            if (absence == null) {
                usable.add(provider);
            } else {
                // A machine without an RDMA device only gets a warning. A device that cannot be used is a failure.
                boolean expected = provider == Providers.VERBS && devices.isEmpty();
                checks.add(new Check(provider.toString(), expected ? Status.WARNING : Status.FAILED, absence));
            }
        }
        EventLoopGroup group = Transport.RDMA.newGroup(1);
        try {
            for (FabricProvider provider : usable) {
                for (InetAddress address : ownAddresses(provider, devices)) {
                    recordProbe(
                            provider + " on " + NetUtil.toAddressString(address),
                            () -> Probe.selfConnect(group, provider.toString(), address));
                }
            }
            InetSocketAddress target = server;
            if (target != null) {
                // Only the configured providers are tried, because a server is not expected to listen on others.
                for (Provider provider : listedProviders()) {
                    if (!(provider instanceof FabricProvider) || usable.contains(provider)) {
                        recordProbe(
                                provider + " to " + NetUtil.toSocketAddressString(target),
                                () -> Probe.connect(group, provider.toString(), target));
                    } else if (listedProviders().size() == 1) {
                        checks.add(new Check(
                                "path", Status.FAILED, "the only listed provider cannot be used here; list another"));
                    }
                }
            }
        } finally {
            Transport.RDMA.shutDown(group);
        }
    }

    /** Returns the providers to try on this machine: the default two, and any other of libfabric that is configured. */
    private static List<FabricProvider> providersToCheck() {
        List<Provider> wanted = new ArrayList<>(listedProviders());
        wanted.addAll(List.of(Providers.VERBS, Providers.TCP));
        return Providers.ALL.stream()
                .filter(wanted::contains)
                .filter(FabricProvider.class::isInstance)
                .map(FabricProvider.class::cast)
                .toList();
    }

    private static List<Provider> listedProviders() {
        return Providers.parseList(
                "providers", String.join(",", RdmaConfig.builder().build().providers()));
    }

    /** Returns where to try a provider: one address of each active port if it needs an RDMA device, or else loopback. */
    private static List<InetAddress> ownAddresses(FabricProvider provider, List<Device> devices) {
        return !provider.usesVerbsDevice()
                ? List.of(InetAddress.getLoopbackAddress())
                : devices.stream()
                        .flatMap(device -> device.ports().stream())
                        .filter(Device.Port::isActive)
                        .flatMap(port -> port.addresses().stream().limit(1))
                        .toList();
    }

    private void recordProbe(String name, Callable<String> probe) {
        try {
            checks.add(new Check(name, Status.OK, probe.call()));
        } catch (Exception e) {
            checks.add(new Check(name, Status.FAILED, String.valueOf(e.getMessage())));
        }
    }

    private static Optional<String> read(Path file) {
        try {
            return Optional.of(Files.readString(file).strip());
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
