package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.it.agent.Agents;
import dev.nettyrdma.it.agent.EchoProgram;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's shell commands at the project's root. The benchmarks are cut short, and all stays on loopback. */
@Tag("installed")
@Tag("slow")
class CommandsTest {
    @TempDir
    private Path output;

    private static List<String> commands(String block) {
        return Pages.fill(block)
                .lines()
                .map(line -> line.replaceAll("\\s+#.*", ""))
                .toList();
    }

    /** The shell replaces itself with the command, so closing the result ends that. */
    private static Jvm start(String command) throws IOException {
        String script = "cd \"$0\"; PATH=$1:$PATH; exec env " + command;
        String jdk = Path.of(Jvm.JAVA).getParent().toString();
        return new Jvm(List.of("bash", "-ec", script, Pages.ROOT.toString(), jdk), Map.of());
    }

    private static String run(String command) throws Exception {
        try (Jvm process = start(command)) {
            return process.awaitExit(0);
        }
    }

    @Test
    void theReadmesFirstCommandIsBrief() throws Exception {
        List<String> commands = commands("{{README.md#netty-rdma sh 2}}");

        String printed = run(commands.getFirst());

        assertThat(printed).contains("round trips", "p50");
        assertThat(printed.lines()).hasSizeLessThanOrEqualTo(3).allMatch(line -> line.length() <= 130);
        assertThat(commands.subList(1, commands.size()))
                .as("the others are what runs this test")
                .containsExactly("bin/test", "bin/test --all");
    }

    @Test
    void theAgent() throws Exception {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Main-Class", EchoProgram.class.getName());
        manifest.getMainAttributes()
                .putValue(
                        "Class-Path",
                        Stream.of((Agents.PROGRAMS + ":" + Agents.NETTY).split(":"))
                                .map(entry -> Path.of(entry).toUri().toString())
                                .collect(Collectors.joining(" ")));
        Path app = output.resolve("app.jar");
        new JarOutputStream(Files.newOutputStream(app), manifest).close();

        for (String command : commands("{{README.md#netty-rdma sh 1}}\n{{docs/agent.md#the-agent sh 1}}")) {
            if (!command.isBlank()) {
                String printed = run(command.replace("app.jar", app + " NIO 127.0.0.1 both"));
                Agents.assertCarried(printed, command.contains("shm") ? "shm" : "socket", 600_000, 600_000);
            }
        }
    }

    @Test
    void theDoctor() throws Exception {
        try (Jvm server = start("bin/netty-rdma echo --listen 0")) {
            String address = server.awaitLine("Listening on ");
            for (String command : commands("{{docs/operations.md#operations sh 1}}")) {
                assertThat(run(command.replace("HOST:PORT", address)))
                        .contains(command.contains("--connect") ? address + ": connected" : "a message came back");
            }
        }
    }

    @Test
    void theBenchmarks() throws Exception {
        String address = "127.0.0.1:" + firstPort();
        List<String> commands = commands("{{docs/performance.md#method sh 1}}").stream()
                .map(command -> shorten(command.replaceAll("(--listen|--connect) \\S+", "$1 " + address)))
                .toList();
        List<String> servers = commands.stream()
                .filter(command -> command.contains("--listen"))
                .toList();
        assertThat(servers).hasSize(1);

        try (Jvm server = start(servers.getFirst())) {
            server.awaitLine("Listening on ");
            for (String command : commands) {
                if (!servers.contains(command)) {
                    assertThat(run(command)).as(command).containsPattern("\\d\\.\\d");
                }
            }
        }
    }

    private String shorten(String command) {
        if (command.contains("jmh")) {
            return command + " -foe true -f 0 -wi 0 -i 1 -r 20ms";
        }
        if (command.contains("MovableBenchmark")) {
            return command + " 1 10";
        }
        if (command.contains("OwnShareBenchmark")) {
            return command + " 1 1000";
        }
        if (command.contains("multiping")) {
            return command + " --rounds 10";
        }
        // Setting up idle connections takes a minute.
        String brief = command.replaceAll(",idle-\\d+", "") + " --millis 20 --warm-up 0 --output " + output;
        for (String option : List.of("--workload pingpong-64", "--transport rdma", "--rounds 1")) {
            brief += command.contains(option.substring(0, option.indexOf(' '))) ? "" : " " + option;
        }
        return brief;
    }

    /**
     * Returns the first port of the benchmark's servers. They take the ports after it too, so it lies below the range
     * from which the kernel gives ports to connections.
     */
    private static long firstPort() {
        return 20_000 + 40 * (ProcessHandle.current().pid() % 250);
    }
}
