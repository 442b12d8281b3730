package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.it.paths.Rails;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two Soft-RoCE devices on a veth pair, and what can go wrong between them. */
@Tag("guest")
class LinkFaultTest {
    private static final int SIZE = 300_000;
    private static final String DROP_ROCE = """
            nft add table ip fault
            nft add chain ip fault in '{ type filter hook input priority 0; }'
            nft add rule ip fault in udp dport 4791 drop""";

    private final InetAddress near = InetAddress.ofLiteral(System.getenv("RDMA_NEAR_ADDR"));
    private final InetAddress far = InetAddress.ofLiteral(System.getenv("RDMA_FAR_ADDR"));
    private final Recorder echoes = new Recorder();

    @AutoClose
    private final Rig rig = Rails.rig("verbs", "rxe_far", "rxe_near", "");

    /** Puts the two ends on the two devices, and leaves them no others. The client must bind its address, or the traffic bypasses the link. */
    LinkFaultTest() {
        rig.server.localAddress(far, 0);
        rig.client.localAddress(near, 0);
    }

    @AfterEach
    void mendTheLink() throws Exception {
        Shell.run("nft flush ruleset; for end in near far; do tc qdisc del dev $end root 2>/dev/null || true; done");
    }

    @ParameterizedTest
    @ValueSource(strings = {"loss 5%", "delay 10ms"})
    void aBadLinkIsOnlySlower(String impairment) throws Exception {
        Channel client = rig.pair(echoes, new Echo()).client();
        Shell.run("for end in near far; do tc qdisc add dev $end root netem " + impairment + "; done");

        echoes.assertEchoes(client, SIZE);
        assertThat(Shell.run("tc -s qdisc show dev near"))
                .as("the traffic crossed the link")
                .containsPattern("Sent \\d{6,} bytes");
    }

    @Test
    void aShortPartitionLosesNothing() throws Exception {
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 20_000);
        Channel client = rig.pair(echoes, new Echo()).client();
        Shell.run(DROP_ROCE);

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, SIZE));
        Await.assertStays(
                Duration.ofSeconds(5), () -> assertThat(echoes.received()).isZero());
        mendTheLink();

        echoes.awaitBytes(SIZE);
    }

    @Test
    void aBlackHoleClosesIdleAndBusyChannelsWithAnErrorAndThenOneCanReconnect() throws Exception {
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 5000);
        InetSocketAddress server = rig.listen(new Echo());
        Recorder idle = new Recorder();
        rig.connect(server, idle);
        Channel busy = rig.connect(server, echoes);
        Shell.run(DROP_ROCE);

        ChannelFuture write = busy.writeAndFlush(Pattern.bytes(busy.alloc(), 0, SIZE));

        assertThat(idle.awaitFailure()).hasMessageContaining("silent for 5000 ms");
        assertThat(echoes.awaitFailure()).hasMessageContaining("silent for 5000 ms");
        assertThat(Await.failure(write)).isInstanceOf(IOException.class);
        mendTheLink();
        rig.assertEchoes(server, SIZE);
    }

    @Test
    void withRoceDroppedADefaultClientConnectsOverTcp() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        InetSocketAddress server = rig.listen(new Echo());
        // Loads the classes for tcp ahead. The fallback has one second left, in which an emulated JVM cannot load them.
        rig.connect(server, new Recorder());
        rig.client.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");
        Shell.run(DROP_ROCE);
        long start = System.nanoTime();

        RdmaChannel client = rig.connect(server, echoes);

        System.out.println(
                "Fell back after " + Duration.ofNanos(System.nanoTime() - start).toMillis() + " ms");
        assertThat(client.provider()).isEqualTo("tcp");
        assertThat(rig.clients.stats().timedOutFallbacks()).isEqualTo(1);
    }

    @Test
    void connectingToADeadAddressDelaysNoNeighbour() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        rig.assertEchoes(server, SIZE);
        List<ChannelFuture> dead = IntStream.range(100, 104)
                .mapToObj(host -> rig.client.clone().handler(new Recorder()).connect("198.51.100." + host, 7))
                .toList();
        AtomicLong turns = new AtomicLong();

        while (dead.stream().noneMatch(Future::isDone)) {
            Await.success(rig.clients.submit(turns::incrementAndGet));
        }

        assertThat(turns)
                .as("tasks run while the addresses were being resolved")
                .hasValueGreaterThan(20);
        for (ChannelFuture connect : dead) {
            assertThat(Await.failure(connect))
                    .isInstanceOf(SocketException.class)
                    .hasMessageContainingAll("verbs", "check");
        }
    }

    @Test
    void aWildcardListenerServesEveryDevice() throws Exception {
        try (Rig everywhere = new Rig()) {
            everywhere.server.localAddress(0);
            int port = everywhere.listen(new Echo()).getPort();
            everywhere.client.localAddress(near, 0);

            everywhere.assertEchoes(new InetSocketAddress(far, port), SIZE);
            everywhere.client.localAddress(Environment.ADDRESS, 0);
            everywhere.assertEchoes(new InetSocketAddress(Environment.ADDRESS, port), SIZE);

            assertThat(Shell.run("rdma res show qp")).contains("link rxe_far/1", "link rxe_near/1", "link rxe0/1");
            assertThat(everywhere.servers.stats().connections("verbs")).isEqualTo(2);
        }
    }
}
