package dev.nettyrdma.examples.doctor;

import static java.util.Objects.requireNonNull;

import com.google.gson.GsonBuilder;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.examples.cli.HostAndPort;
import dev.nettyrdma.examples.doctor.Report.Check;
import dev.nettyrdma.examples.doctor.Report.Status;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.NativeMemory;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.netty.util.NetUtil;
import io.netty.util.Version;
import java.io.IOException;
import java.io.PrintWriter;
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
        List<Provider> listed = readSettings();
        if (listed != null) {
            checkPorts(devices);
            checks.addAll(new ProviderChecks(listed, devices).run(server));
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
        try {
            limits.put("maxRegisteredMemory", ByteSize.format(RegisteredMemory.configuredCap()));
        } catch (IllegalArgumentException e) {
            limits.put("maxRegisteredMemory", "invalid"); // The check of the settings says why.
        }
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
        if (!devices.isEmpty() && NativeMemory.isAccessible() && NativeMemory.lockLimit() < RECOMMENDED_MEMLOCK_BYTES) {
            checks.add(
                    new Check(
                            "memlock",
                            Status.WARNING,
                            "with " + ByteSize.format(NativeMemory.lockLimit())
                                    + " few connections get large windows; raise it (ulimit -l, LimitMEMLOCK=) or grant CAP_IPC_LOCK"));
        }
    }

    /** Returns the listed providers, or null after a failed check if a {@code dev.nettyrdma} property is bad. */
    private @Nullable List<Provider> readSettings() {
        try {
            return Providers.parseList(
                    "providers", String.join(",", RdmaConfig.builder().build().providers()));
        } catch (IllegalArgumentException e) {
            checks.add(new Check("settings", Status.FAILED, String.valueOf(e.getMessage())));
            return null;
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
