package dev.nettyrdma.examples.bench;

import com.google.gson.Gson;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One entry in the comparison, with its server and client processes. Most are a Netty transport, run by {@link Worker}
 * JVMs. The "floor" is a C program straight on libfabric, which shows the least that the provider costs. Aeron's IPC
 * shows what Java can do over shared memory without Netty.
 */
final class Contender implements AutoCloseable {
    /** The contenders that are this transport, held to the provider of that name. */
    static final List<String> PROVIDERS = List.of("socket", "shm", "tcp", "verbs", "rxm", "efa");

    /**
     * The contenders. {@code epoll-again} is epoll a second time, so the difference between the two shows the noise.
     * The order also assigns the ports; see {@link #portOf}.
     */
    static final List<String> NAMES = Stream.of(
                    List.of("rdma", "epoll", "io_uring", "nio", "epoll-again", "floor"), PROVIDERS, List.of("aeron"))
            .flatMap(List::stream)
            .toList();

    private static final @Nullable String FLOOR_PROGRAM = System.getProperty("bench.floor");

    final String name;
    final String provider;
    private final InetAddress host;
    private final List<WorkerProcess> processes = new ArrayList<>();

    /** Takes one of {@link #NAMES}, the provider to which rdma and the floor are held, and the server's address. */
    Contender(String name, String provider, InetAddress host) {
        this.name = name;
        this.provider = PROVIDERS.contains(name) ? name : provider;
        this.host = host;
    }

    /**
     * Returns the first of the three ports of a contender's {@link BenchServer}, or 0 for any. It follows from the base
     * address alone, so that a client on another host can work it out.
     */
    static int portOf(String name, InetSocketAddress base) {
        return base.getPort() == 0 ? 0 : base.getPort() + 3 * NAMES.indexOf(name);
    }

    /** Tells whether this is the transport under test, on any provider. */
    boolean isOurs() {
        return name.equals("rdma") || PROVIDERS.contains(name);
    }

    boolean canRun(Workload workload) {
        if (workload.isOneSided()) {
            return isOurs() && List.of("verbs", "tcp").contains(provider);
        }
        return switch (name) {
            case "floor" -> workload.isSupportedByFloor();
            case "aeron" -> List.of("pingpong-64", "stream-64", "stream-64k").contains(workload.name());
            default -> true;
        };
    }

    String description() {
        return isOurs() ? "rdma, provider " + provider : name.equals("floor") ? "C, provider " + provider : name;
    }

    /** Starts the server process, and returns the port that it has bound. */
    int listen(int port) throws IOException {
        processes.add(start(null, "listen", port));
        return Integer.parseInt(processes.getLast().readAnswer());
    }

    /** Starts the client process, and waits until it is ready for workloads. */
    void connect(int port) throws IOException {
        processes.add(start(null, "connect", port));
        processes.getLast().readAnswer();
    }

    /** Starts one end: for the given cold workload alone, or else for all the others. */
    private WorkerProcess start(@Nullable Workload cold, String role, int port) throws IOException {
        List<String> command = new ArrayList<>();
        if (name.equals("floor")) {
            if (FLOOR_PROGRAM == null) {
                throw new IOException("bin/netty-rdma builds it from native/floor.c; name it with -Dbench.floor");
            }
            command.addAll(List.of(FLOOR_PROGRAM, role, provider));
        } else {
            command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
            command.add("--enable-native-access=ALL-UNNAMED");
            if (name.equals("aeron")) {
                command.add("--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED");
            }
            command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
            command.addAll(
                    List.of("-Ddev.nettyrdma.providers=" + provider, "-cp", System.getProperty("java.class.path")));
            Class<?> main = cold != null ? ColdWorker.class : Worker.class;
            command.addAll(List.of(main.getName(), role, isOurs() ? "rdma" : name.replace("-again", "")));
        }
        command.addAll(List.of(host.getHostAddress(), Integer.toString(port)));
        if (cold != null) {
            command.add(cold.name());
        }
        return new WorkerProcess(name, command);
    }

    Sample run(Workload workload, long millis, boolean warmUp) throws IOException {
        if (workload.isCold()) {
            return runCold(workload);
        }
        WorkerProcess client = processes.getLast();
        client.tell((warmUp ? "warm " : "run ") + workload.name() + " " + workload.size() + " " + millis);
        return new Gson().fromJson(client.readAnswer(), Sample.class);
    }

    /** Runs a round in two new JVMs. Their CPU time is read from here, so that they load no code to measure it. */
    private Sample runCold(Workload workload) throws IOException {
        try (WorkerProcess server = start(workload, "listen", 0)) {
            int port = Integer.parseInt(server.readAnswer());
            server.cpuNanos(); // The first reading is slow.
            try (WorkerProcess client = start(workload, "connect", port)) {
                long startupNanos = Long.parseLong(client.readAnswer());
                long clientBefore = client.cpuNanos();
                long serverBefore = server.cpuNanos();
                double messages = Double.parseDouble(client.readAnswer());
                return Sample.cold(
                        messages * 1e9 / Long.parseLong(client.readAnswer()),
                        (client.cpuNanos() - clientBefore) / 1e3 / messages,
                        (server.cpuNanos() - serverBefore) / 1e3 / messages,
                        startupNanos / 1e6);
            }
        }
    }

    @Override
    public void close() {
        processes.reversed().forEach(WorkerProcess::close);
    }
}
