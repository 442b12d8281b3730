package dev.nettyrdma.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.examples.cli.HostAndPort;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs each subcommand in a JVM of its own, as a user would, and checks its output and exit code. */
class CommandTest {
    private static String run(int status, String... arguments) throws Exception {
        try (Jvm jvm = Jvm.start(Main.class, arguments)) {
            return jvm.awaitExit(status);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "epoll", "NIO"})
    void echoRunsOnEachTransport(String transport) throws Exception {
        assertThat(run(0, "echo", "--transport", transport, "héllo"))
                .containsPattern(transport.toLowerCase(Locale.ROOT) + ".*: h.+llo");
    }

    @Test
    void pingpongPrintsItsProviderAndPercentiles() throws Exception {
        assertThat(run(0, "pingpong", "--count", "50", "--size", "5k"))
                .containsPattern("provider (tcp|verbs): 50 round trips of 5,120 B")
                .containsPattern("p50 [\\d.]+ .* p99.9 [\\d.]+ ");
    }

    @Test
    void aServerAndItsClientsCanBeSeparateProcesses() throws Exception {
        try (Jvm server = Jvm.start(Main.class, "echo", "--listen", "0")) {
            String address = server.awaitLine("Listening on ");

            assertThat(run(0, "echo", "--connect", address)).contains("Hello, RDMA");
            assertThat(run(0, "doctor", "--connect", address))
                    .containsPattern("OK +\\w+ to " + address + ": connected");
            server.close();
            assertThat(run(1, "doctor", "--connect", address))
                    .containsPattern("FAILED .*Connection refused.*server listens there");
        }
    }

    @Tag("slow")
    @Test
    void theDoctorChecksThePathsThatAreListedAndNoOthers() throws Exception {
        String listed = "-Ddev.nettyrdma.providers=socket";
        try (Jvm server = Jvm.start(Main.class, listed, "echo", "--listen", "127.0.0.1:0")) {
            String address = server.awaitLine("Listening on ");
            assertThat(run(0, listed, "doctor", "--connect", address))
                    .containsPattern("OK +socket to " + address)
                    .doesNotContain("tcp to");
        }
    }

    @Tag("slow")
    @Test
    void echoRunsOnIoUring() throws Exception {
        echoRunsOnEachTransport("io_uring");
    }

    @Test
    void theDoctorServesScripts() throws Exception {
        JsonObject report = JsonParser.parseString(run(0, "doctor", "--json")).getAsJsonObject();

        assertThat(report.get("healthy").getAsBoolean()).isTrue();
        assertThat(report.getAsJsonObject("versions").get("library").getAsString())
                .contains("libfabric.so");
        assertThat(report.getAsJsonArray("checks").toString()).contains("\"tcp on 127.0.0.1\",\"status\":\"OK\"");
    }

    @Test
    void theDoctorAlsoTriesTheProvidersThatAreListed() throws Exception {
        try (Jvm jvm = Jvm.start(Main.class, "-Ddev.nettyrdma.providers=shm,tcp", "doctor")) {
            assertThat(jvm.awaitExit(0)).containsPattern("OK +shm on 127.0.0.1: a message came back");
        }
    }

    @Test
    void mistakesGetOneLine() throws Exception {
        assertThat(run(2, "pingpong", "--size", "big")).contains("'big' is not a size");
        assertThat(run(2, "echo", "--providers", "roce")).contains("'roce' is not one of");
        assertThat(run(1, "bench", "--metrics-port", "0")).hasLineCount(1).contains("--metrics-port");
        assertThat(run(1, "echo", "--providers", "verbs", "--connect", "127.0.0.1:7"))
                .hasLineCount(1)
                .contains("over verbs");
    }

    @ParameterizedTest
    @CsvSource({
        "127.0.0.2:80, 127.0.0.2, 80",
        "127.0.0.2, 127.0.0.2, 7471",
        "[::1]:80, ::1, 80",
        "::1, ::1, 7471",
        "[::1], ::1, 7471"
    })
    void addressesAreReadAsPeopleTypeThem(String text, String host, int port) {
        assertThat(new HostAndPort().convert(text)).isEqualTo(new InetSocketAddress(InetAddress.ofLiteral(host), port));
    }

    @Test
    void rpcStoresAndScans() throws Exception {
        assertThat(run(0, "rpc"))
                .contains("rdma: get api=verbs", "rdma: scan fabric/ib=InfiniBand", "rdma: scan fabric/roce=RoCE");
    }

    @Test
    void rmaStoresAndFetchesItsBlocks() throws Exception {
        assertThat(run(0, "rma", "--providers", Environment.PROVIDER, "--store", "1m", "--size", "200k"))
                .containsPattern("provider " + Environment.PROVIDER
                        + ": stored and fetched 5 blocks of 204,800 B; every checksum matched");
    }

    @Test
    void datagramPrintsItsLossAndLatency() throws Exception {
        assertThat(run(0, "datagram", "--providers", Environment.PROVIDER, "--count", "50", "--timeout", "5000"))
                .contains("provider " + (Environment.PROVIDER.equals("verbs") ? "verbs" : "udp")
                        + ": 50 pings of 64 B, 0 lost")
                .containsPattern("p50 [\\d.]+ ");
    }

    @Test
    void datagramFailsIfEveryPingIsLost() throws Exception {
        try (Rig rig = new Rig()) {
            Channel server = Await.success(new Bootstrap()
                            .group(rig.servers)
                            .channel(RdmaDatagramChannel.class)
                            .handler(new SimpleChannelInboundHandler<DatagramPacket>() {
                                @Override
                                protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket ping) {
                                    if (ping.content().getInt(ping.content().readerIndex()) == 0) { // The untimed one.
                                        ctx.writeAndFlush(new DatagramPacket(
                                                ping.content().retain(), ping.sender()));
                                    }
                                }
                            })
                            .bind(Environment.anyPort()))
                    .channel();
            String address = NetUtil.toSocketAddressString((InetSocketAddress) server.localAddress());

            assertThat(run(1, "datagram", "--connect", address, "--count", "2", "--timeout", "20"))
                    .contains("2 lost", "every ping was lost");
        }
    }

    @Test
    void multipingPrintsARowForEachCount() throws Exception {
        assertThat(run(0, "multiping", "--servers", "1,3", "--rounds", "10"))
                .containsPattern("(?m)^ +3( +-?[\\d.]+){5} +#+$");
    }

    @Tag("slow")
    @Test
    void benchWritesItsFiles(@TempDir Path directory) throws Exception {
        String output = run(
                0,
                "bench",
                "--transport",
                "rdma,epoll",
                "--workload",
                "pingpong-64,stream-4k,rma-read-4k",
                "--rounds",
                "1",
                "--millis",
                "20",
                "--output",
                directory.toString());

        assertThat(output).containsPattern("stream-4k +. rdma .* rate");
        assertThat(JsonParser.parseString(Files.readString(directory.resolve("bench.json")))
                        .getAsJsonObject()
                        .getAsJsonArray("results"))
                .hasSize(5);
        assertThat(directory.resolve("bench.svg")).content().contains("pingpong-64", "<rect");
    }

    @Test
    void aScrapeMatchesTheTraffic() throws Exception {
        try (Jvm server = Jvm.start(Main.class, "echo", "--listen", "0", "--metrics-port", "0")) {
            URI metrics = URI.create(server.awaitLine("Metrics at "));
            run(0, "pingpong", "--connect", server.awaitLine("Listening on "), "--count", "50", "--size", "100");

            assertThat(metrics.getHost()).isEqualTo("127.0.0.1");
            Await.until(
                    "the close is counted",
                    () -> scrape(metrics).contains("netty_rdma_closes_total{reason=\"clean\"} 1.0"));
            assertThat(scrape(metrics).lines())
                    .contains(
                            "netty_rdma_received_bytes_total{path=\"copied\"} 10000.0",
                            "netty_rdma_sent_bytes_total{path=\"copied\"} 10000.0",
                            "netty_rdma_connections{provider=\"tcp\"} 0.0");
        }
    }

    private static String scrape(URI metrics) throws IOException {
        try (InputStream body = metrics.toURL().openStream()) {
            return new String(body.readAllBytes(), UTF_8);
        }
    }
}
