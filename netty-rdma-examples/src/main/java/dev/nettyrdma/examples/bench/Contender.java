package dev.nettyrdma.examples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry in the comparison, with its server and client processes. It is either a Netty transport, run by {@link
 * Worker} JVMs, or the "floor": a C program straight on libfabric, which shows the least that the provider costs.
 */
final class Contender implements AutoCloseable {
    /**
     * The contenders. {@code epoll-again} is epoll a second time, so the difference between the two shows the noise.
     * The order also assigns the ports; see {@link #portOf}.
     */
    static final List<String> NAMES = List.of("rdma", "epoll", "io_uring", "nio", "epoll-again", "floor");

    private static final @Nullable String FLOOR_PROGRAM = System.getProperty("bench.floor");

    final String name;
    private final String provider;
    private final List<Process> processes = new ArrayList<>();
    private String description = "";

    /** Takes one of {@link #NAMES}, and the libfabric provider to which rdma and the floor are held. */
    Contender(String name, String provider) {
        this.name = name;
        this.provider = provider;
    }

    /**
     * Returns the first of the three ports of a contender's {@link BenchServer}, or 0 for any. It follows from the base
     * address alone, so that a client on another host can work it out.
     */
    static int portOf(String name, InetSocketAddress base) {
        return base.getPort() == 0 ? 0 : base.getPort() + 3 * NAMES.indexOf(name);
    }

    boolean canRun(Workload workload) {
        if (workload.isOneSided()) {
            return name.equals("rdma") && List.of("verbs", "tcp").contains(provider);
        }
        return !isFloor() || workload.isSupportedByFloor();
    }

    private boolean isFloor() {
        return name.equals("floor");
    }

    /** Returns the transport and provider as the client process has reported them. */
    String description() {
        return description;
    }

    /** Starts the server process, and returns the port that it has bound. */
    int listen(InetAddress host, int port) throws IOException {
        return Integer.parseInt(start("listen", host, port));
    }

    /** Starts the client process, and waits until it is ready for workloads. */
    void connect(InetAddress host, int port) throws IOException {
        description = start("connect", host, port);
    }

    private String start(String role, InetAddress host, int port) throws IOException {
        List<String> command = new ArrayList<>();
        if (isFloor()) {
            if (FLOOR_PROGRAM == null) {
                throw new IOException("bin/netty-rdma builds it from native/floor.c; name it with -Dbench.floor");
            }
            command.addAll(List.of(FLOOR_PROGRAM, role, provider));
        } else {
            command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
            command.addAll(List.of(
                    "--enable-native-access=ALL-UNNAMED",
                    "-XX:+UseSerialGC",
                    "-Dio.netty.leakDetection.level=disabled"));
            command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
            command.addAll(
                    List.of("-Ddev.nettyrdma.providers=" + provider, "-cp", System.getProperty("java.class.path")));
            command.addAll(List.of(Worker.class.getName(), role, name.replace("-again", "")));
        }
        command.addAll(List.of(host.getHostAddress(), Integer.toString(port)));
        processes.add(new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
        return readAnswer();
    }

    Sample run(Workload workload, long millis, boolean warmUp) throws IOException {
        Writer client = processes.getLast().outputWriter(UTF_8);
        client.write((warmUp ? "warm " : "run ") + workload.name() + " " + workload.size() + " " + millis + "\n");
        client.flush();
        return new Gson().fromJson(readAnswer(), Sample.class);
    }

    /** Returns the next answer of the process that was started last, and passes on its other output. */
    private String readAnswer() throws IOException {
        BufferedReader output = processes.getLast().inputReader(UTF_8);
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(Worker.ANSWER)) {
                return line.substring(Worker.ANSWER.length());
            }
            System.err.println(name + ": " + line);
        }
        throw new IOException("the process for " + name + " ended; it has said why above");
    }

    @Override
    public void close() {
        processes.reversed().forEach(Process::destroy);
    }
}
