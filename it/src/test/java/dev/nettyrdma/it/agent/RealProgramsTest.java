package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.it.Shell;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Unmodified programs from Maven Central. Each test checks the result, and which provider carried the bytes. */
@Tag("slow")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class RealProgramsTest {
    private static final String PROVIDER = Agents.MIXED;
    private static final List<String> AGENT = Agents.flagsFor(PROVIDER);
    private static final String HOST = Agents.HOST;

    /** The calls that the gRPC client makes, and the bytes in each. */
    private static final int CALLS = 10;

    private static final int LENGTH = 100_000;

    @TempDir
    private Path directory;

    private static String callGrpc(List<String> flags, String port) throws Exception {
        String output = Program.GRPC.run(
                flags, "client", Program.KEYS, HOST, port, String.valueOf(CALLS), String.valueOf(LENGTH));
        assertThat(output).contains("median ns");
        return output;
    }

    @Test
    void shadedGrpcWithTls() throws Exception {
        try (Jvm server = Program.GRPC.start(Agents.mixedFlags(), "server", Program.KEYS, HOST)) {
            Agents.assertCarried(callGrpc(AGENT, server.awaitLine("port ")), PROVIDER, CALLS * LENGTH, CALLS * LENGTH);
            Agents.assertCarried(Program.stop(server), PROVIDER, CALLS * LENGTH, CALLS * LENGTH);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shadedGrpcWithAStockPeer(boolean serverIsStock) throws Exception {
        try (Jvm server =
                Program.GRPC.start(serverIsStock ? List.of() : Agents.mixedFlags(), "server", Program.KEYS, HOST)) {
            String client = callGrpc(serverIsStock ? Agents.mixedFlags() : List.of(), server.awaitLine("port "));
            String served = Program.stop(server);

            Agents.assertCarried(serverIsStock ? client : served, "socket", CALLS * LENGTH, CALLS * LENGTH);
            assertThat(served).doesNotContain("Exception");
        }
    }

    @Test
    void arrowFlight() throws Exception {
        Program flight = new Program("flight", "Flight");
        List<String> flags = Agents.plus(
                AGENT, "--add-opens=java.base/java.nio=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow");
        try (Jvm server = flight.start(flags, "server", HOST)) {
            String client = flight.run(flags, "client", HOST, server.awaitLine("port "));

            assertThat(client.lines()).contains("right rows " + (8 << 18));
            Agents.assertCarried(client, PROVIDER, 1, 16 << 20);
            Agents.assertCarried(Program.stop(server), PROVIDER, 16 << 20, 1);
        }
    }

    @Test
    void bookKeeper() throws Exception {
        Program ledgers = new Program("bookkeeper", "Ledgers");
        List<String> flags = Agents.plus(AGENT, "-Djava.io.tmpdir=" + directory, "-Djava.net.preferIPv4Stack=true");
        String zooKeeper = freePort();
        try (Jvm bookies = ledgers.start(flags, "server", zooKeeper)) {
            bookies.awaitLine("started");

            String client = ledgers.run(flags, "client", zooKeeper);

            assertThat(client.lines()).contains("right entries 200");
            Agents.assertCarried(client, PROVIDER, 4_000_000, 2_000_000);
            Agents.assertCarried(Program.stop(bookies), PROVIDER, 2_000_000, 4_000_000);
        }
    }

    @Test
    void springWebFluxServesCurlToo() throws Exception {
        Program spring = new Program("spring", "Spring");
        try (Jvm server = spring.start(AGENT, "server", HOST)) {
            String url = "http://" + HOST + ":" + server.awaitLine("port ") + "/";

            String client = spring.run(AGENT, "client", url);

            assertThat(client.lines()).contains("read back true");
            Agents.assertCarried(client, PROVIDER, 1, 200_000);
            assertThat(Shell.run("curl -sS --noproxy '*' " + url)).isEqualTo("0123456789".repeat(20_000));
            assertThat(Agents.carried(Program.stop(server)))
                    .containsOnlyKeys(PROVIDER, "socket")
                    .allSatisfy(
                            (provider, carried) -> assertThat(carried.sent()).isGreaterThan(200_000));
        }
    }

    @Test
    void lettuceWithAStockRedis() throws Exception {
        String port = freePort();
        try (Jvm redis = new Jvm(
                List.of("redis-server", "--bind", HOST, "--port", port, "--dir", directory.toString(), "--save", ""),
                Map.of())) {
            Await.until("Redis is ready", () -> redis.output().contains("Ready to accept"));

            String client = new Program("lettuce", "Lettuce").run(AGENT, "redis://" + HOST + ":" + port);

            assertThat(client.lines()).contains("read back true");
            Agents.assertCarried(client, "socket", 1_000_000, 1_000_000);
            assertThat(Shell.run("redis-cli -h " + HOST + " -p " + port + " info stats"))
                    .as("Lettuce's connection and this one, and no probe of ours")
                    .containsPattern("total_connections_received:2\\s");
        }
    }

    @Test
    void flinkOnItsNetty426() throws Exception {
        String output = new Program("flink", "Flink").run(Agents.plus(AGENT, "-Djava.io.tmpdir=" + directory));

        assertThat(output.lines()).contains("sum 20000100000");
        Agents.assertCarried(output, PROVIDER, 800_000, 800_000);
    }

    private static String freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, Environment.ADDRESS)) {
            return String.valueOf(socket.getLocalPort());
        }
    }
}
