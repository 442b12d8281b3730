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

/** The processes of one transport, or of the C floor. */
final class Contender implements AutoCloseable {
    /** In the order of their ports, three each, when the servers are on another host. */
    static final List<String> NAMES = List.of("rdma", "epoll", "io_uring", "nio", "epoll-again", "floor");

    private static final @Nullable String FLOOR_PROGRAM = System.getProperty("bench.floor");

    final String name;
    private final String provider;
    private final List<Process> processes = new ArrayList<>();
    private String description = "";

    /** The provider is the floor's. */
    Contender(String name, String provider) {
        this.name = name;
        this.provider = provider;
    }

    static int portOf(String name, InetSocketAddress base) {
        return base.getPort() == 0 ? 0 : base.getPort() + 3 * NAMES.indexOf(name);
    }

    boolean canRun(Workload workload) {
        if (workload.isOneSided()) {
            return name.equals("rdma") && List.of("verbs", "tcp").contains(provider);
        }
        return !isFloor() || workload.hasFloor();
    }

    private boolean isFloor() {
        return name.equals("floor");
    }

    String description() {
        return description;
    }

    int listen(InetAddress host, int port) throws IOException {
        return Integer.parseInt(start("listen", host, port));
    }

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
        return readLine();
    }

    Sample run(Workload workload, long millis, boolean warmUp) throws IOException {
        Writer client = processes.getLast().outputWriter(UTF_8);
        client.write((warmUp ? "warm " : "run ") + workload.name() + " " + workload.size() + " " + millis + "\n");
        client.flush();
        return new Gson().fromJson(readLine(), Sample.class);
    }

    private String readLine() throws IOException {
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
