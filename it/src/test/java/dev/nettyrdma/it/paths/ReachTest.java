package dev.nettyrdma.it.paths;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaPathEvent;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.examples.Main;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.it.Shell;
import dev.nettyrdma.status.Census;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.TwoWay;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** From the addresses that programs really dial to the fabric. */
@Tag("guest")
@Order(1)
class ReachTest {
    private static final int SIZE = 200_000;
    private static final String MAP = "203.0.113.0/24=10.1.0.0/24,10.2.0.0/24";

    @AfterEach
    void mend() throws Exception {
        Rails.mend();
    }

    private static String whyNotOnVerbs(RdmaChannel client) {
        String local = Rails.PLAIN + ":" + client.localAddress().getPort();
        return new Census()
                .getConnections().stream()
                        .filter(status -> status.localAddress().equals(local))
                        .findFirst()
                        .orElseThrow()
                        .whyNotFirstChoice();
    }

    @Test
    void anOrdinaryAddressEndsUpOnVerbsWithNoTcpSocketLeft() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            TwoWay stream = new TwoWay(rig);
            RdmaChannel client = stream.pair.client();

            Rails.awaitRail(stream.pair, 1);

            stream.assertIntact();
            assertThat(stream.client.moves.getFirst())
                    .isEqualTo(new RdmaPathEvent("tcp", null, "verbs", "rxe_near1", "a better path connected"));
            assertThat(client.remoteAddress()).isEqualTo(stream.pair.listener().localAddress());
            assertThat(client.localAddress()).isEqualTo(stream.pair.child().remoteAddress());
            assertThat(client.localAddress().getHostString()).isEqualTo(Rails.PLAIN);
            assertThat(whyNotOnVerbs(client)).isEmpty();
            assertThat(rig.clients.stats().timedOutFallbacks()).isZero();
            assertThat(rig.servers.stats().connections("verbs"))
                    .isEqualTo(1)
                    .isEqualTo(rig.servers.stats().connectionsOn("rxe_far1"));
            assertThat(rig.servers.stats().connections("tcp")).isZero();
            Await.until("no TCP socket is left", () -> Rails.tcpSockets() == 0);
        }
    }

    @Test
    void aServerOnTheWildcardIsNotTakenForATranslatedOne() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            rig.server.localAddress(0);
            InetSocketAddress server =
                    new InetSocketAddress(Rails.PLAIN, rig.listen(new Echo()).getPort());

            Rails.awaitDevice(rig.assertEchoes(server, SIZE), "rxe_near1");

            Await.until("no TCP socket is left", () -> Rails.tcpSockets() == 0);
        }
    }

    @Test
    void behindATranslatedAddressEachStreamKeepsItsBackendAndItsStandby() throws Exception {
        Shell.run("""
                nft add table ip service
                nft add chain ip service out '{ type nat hook output priority -100; }'
                nft add rule ip service out ip daddr 203.0.113.80 tcp dport 80 \\
                    dnat to numgen inc mod 2 map '{ 0 : 203.0.113.2, 1 : 203.0.113.3 }' : 8080""");
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            Recorder[] backends = {new Recorder(), new Recorder()};
            List<RdmaChannel> clients = new ArrayList<>();
            for (int i = 0; i < 2; i++) {
                rig.server.localAddress("203.0.113." + (2 + i), 8080);
                rig.listen(backends[i]);
                clients.add(rig.connect(new InetSocketAddress("203.0.113.80", 80), new Recorder()));
                Rails.awaitDevice(clients.get(i), "rxe_near1");
            }
            String standbys = Shell.run("ss -Htn state established | awk '{ print $3, $4 }' | sort");
            assertThat(standbys.lines()).hasSize(4);

            Rails.drop(1);
            for (int i = 0; i < 2; i++) {
                clients.get(i).writeAndFlush(Pattern.bytes(clients.get(i).alloc(), 0, SIZE + i));
            }

            for (int i = 0; i < 2; i++) {
                backends[i].awaitBytes(SIZE + i);
                Rails.awaitDevice(clients.get(i), null);
            }
            assertThat(Shell.run("ss -Htn state established | awk '{ print $3, $4 }' | sort"))
                    .isEqualTo(standbys);
            Shell.run("nft delete table ip fault");
            Rails.awaitDevice(clients.getFirst(), "rxe_near1");
        }
    }

    @Test
    void connectionsSpreadOverIsolatedRailsAndIdleOnesShareTheirBeats() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 3, 4)) {
            InetSocketAddress server = rig.listen(new Echo());
            RdmaStats stats = rig.clients.stats();
            int count = 48;
            for (int i = 0; i < count; i++) {
                rig.assertEchoes(server, i % 8 == 0 ? SIZE : 100);
            }

            Await.until("all are on verbs", () -> stats.connections("verbs") == count);

            Await.until(
                    "each rail has about half",
                    () -> Math.abs(stats.connectionsOn("rxe_near3") - count / 2) <= count / 8);
            Await.until(
                    "each is on one rail",
                    () -> stats.connectionsOn("rxe_near3")
                            == rig.servers.stats().connectionsOn("rxe_far3"));
            Await.until("the moves are over", () -> {
                long moves = stats.movesToBetterPaths();
                return !Await.isTrueWithin(Duration.ofSeconds(3), () -> stats.movesToBetterPaths() > moves);
            });
            assertThat(stats.movesToBetterPaths())
                    .as("hardly any moves more than twice")
                    .isLessThan(2L * count);
            long before = stats.sends();
            Await.assertStays(
                    Duration.ofSeconds(5),
                    () -> assertThat(stats.sends() - before)
                            .as("a path has one beat a second, however many connections it has")
                            .isLessThan(count));
        }
    }

    @Test
    void endsOnDifferentRailsStayOnTcpAndDialNothing() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", "rxe_far1", "rxe_near2", "")) {
            RdmaChannel client = rig.assertEchoes(rig.listen(new Echo()), SIZE);

            Await.until("it says why", () -> whyNotOnVerbs(client).endsWith("has a subnet or a route to 10.1.0.2]"));

            assertThat(client.provider()).isEqualTo("tcp");
            assertThat(rig.clients.stats().failedJoins()).isZero();
            Await.until("it counts as a fallback", () -> rig.clients.stats().fallbacks() == 1);
        }
    }

    @Test
    void streamsThatCannotReachTheFabricShareTheirRetriesAndMoveUpWhenItIsMended() throws Exception {
        Rails.drop(2);
        try (Rig rig = Rails.rig("verbs,tcp", 2)) {
            InetSocketAddress server = rig.listen(new Echo());
            RdmaChannel first = rig.assertEchoes(server, 100);
            Await.until("it says why", () -> whyNotOnVerbs(first).contains("10.2.0.1 to 10.2.0.2: no answer"));
            for (int i = 0; i < 10; i++) {
                rig.assertEchoes(server, 100);
            }
            Await.assertStays(
                    Duration.ofSeconds(5),
                    () -> assertThat(rig.clients.stats().failedJoins()).isLessThan(5));

            Rails.mend();

            Await.until("all are on verbs", () -> rig.clients.stats().connections("verbs") == 11);
        }
    }

    @Test
    void aServerOnLoopbackOpensNothingOnTheFabric() throws Exception {
        assertThat(Rdma.hasDevice()).isTrue();
        String before = Shell.run("rdma res show cm_id");
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            rig.server.localAddress("127.0.0.1", 0);

            RdmaChannel client = rig.assertEchoes(rig.listen(new Echo()), SIZE);

            Await.assertStays(() -> assertThat(client.provider()).isEqualTo("tcp"));
            assertThat(Shell.run("rdma res show cm_id").lines())
                    .isSubsetOf(before.lines().toList());
        }
    }

    @Test
    void theEntranceForJoinsLetsNoNewConnectionIn() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            Rails.awaitRail(rig.pair(new Recorder(), new Recorder()), 1);
            int port = Integer.parseInt(
                    Shell.run("rdma res show cm_id | grep 'rxe_far1.*CONNECT' | grep -oP 'src-addr \\S+:\\K\\d+'"));
            rig.client.option(RdmaChannelOption.PROVIDERS, "verbs").localAddress("10.1.0.1", 0);

            assertThat(Await.failure(rig.tryConnect(new InetSocketAddress("10.1.0.2", port))))
                    .hasMessageContaining("rejected");

            assertThat(rig.servers.stats().connections()).isEqualTo(1);
        }
    }

    @Test
    void theAddressMapServesSocketListsAndStockPeersSeeNothingOfIt() throws Exception {
        try (Rig rig = Rails.rig("verbs,socket", Rails.devices("far", 1, 2), "rxe_near1,rxe_near2", MAP);
                ServerSocket stock = new ServerSocket(0, 1, InetAddress.getByName("203.0.113.2"))) {
            rig.server.localAddress("203.0.113.2", 0);
            rig.client.option(RdmaChannelOption.PROVIDERS, "verbs");
            Await.success(
                    rig.pair(new Recorder(), new Recorder()).client().close()); // A first connect is too slow here.
            rig.client.option(RdmaChannelOption.PROVIDERS, "verbs,socket");
            TwoWay stream = new TwoWay(rig);
            RdmaChannel client = stream.pair.client();
            assertThat(client.provider()).isEqualTo("verbs");
            assertThat(client.localAddress().getHostString()).isEqualTo(Rails.PLAIN);
            assertThat(stream.pair.child().remoteAddress()).isEqualTo(client.localAddress());
            assertThat(stream.pair.child().localAddress()).isEqualTo(client.remoteAddress());
            RdmaChannel toStock = rig.connect(stock.getLocalSocketAddress(), new Recorder());
            toStock.writeAndFlush(Unpooled.copiedBuffer("hello", UTF_8)).addListener(ChannelFutureListener.CLOSE);
            try (Socket socket = stock.accept()) {
                assertThat(socket.getInputStream().readAllBytes())
                        .asString(UTF_8)
                        .isEqualTo("hello");
            }
            int rail = Rails.railOf(client);

            Rails.drop(rail);

            Rails.awaitRail(stream.pair, 3 - rail);
            stream.assertIntact();
            assertThat(rig.servers.stats().turnedAway()).isZero();
        }
    }

    @Test
    void theAddressMapLeadsToNoServerThatHasBoundTheTwinItself() throws Exception {
        try (Rig rig = Rails.rig("verbs,socket", "rxe_far1", "rxe_near1", "203.0.113.0/24=10.1.0.0/24");
                ServerSocket stock = new ServerSocket(0, 1, InetAddress.getByName("203.0.113.2"))) {
            rig.server.localAddress("10.1.0.2", stock.getLocalPort());
            rig.listen(new Echo());
            rig.client.localAddress("10.1.0.1", 0);

            assertThat(rig.connect(stock.getLocalSocketAddress(), new Recorder())
                            .provider())
                    .isEqualTo("socket");

            assertThat(rig.servers.stats().connections()).isZero();
        }
    }

    @Test
    void aServiceThatIsRoutedOverAnAdapterCostsOneShortWait() throws Exception {
        Shell.run("""
                ip route replace 198.18.0.80 dev near1
                nft add table ip service
                nft add chain ip service out '{ type nat hook output priority -100; }'
                nft add rule ip service out ip daddr 198.18.0.80 tcp dport 80 dnat to 203.0.113.1:8080""");
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            rig.server.localAddress(Rails.PLAIN, 8080);
            rig.listen(new Echo());
            InetSocketAddress service = new InetSocketAddress("198.18.0.80", 80);

            Rails.awaitDevice(rig.assertEchoes(service, 100), "rxe_near1");
            Rails.awaitDevice(rig.assertEchoes(service, 100), "rxe_near1");

            assertThat(rig.clients.stats().fallbacks())
                    .as("the second connect did not try verbs")
                    .isEqualTo(1);
        }
    }

    @Test
    void theDoctorShowsTheMoveAndEachPath() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 3, 4)) {
            String server = Rails.PLAIN + ":" + rig.listen(new Echo()).getPort();
            List<String> command =
                    Jvm.command(Main.class, "-Ddev.nettyrdma.devices=near3,near4", "doctor", "--connect", server);
            try (Jvm doctor = new Jvm(command, Map.of())) {
                assertThat(doctor.awaitExit(0))
                        .contains(
                                "from tcp to verbs on rxe_near",
                                "path rxe_near3 10.3.0.1 to 10.3.0.2",
                                "path rxe_near4 10.4.0.1 to 10.4.0.2");
            }
        }
    }

    @Test
    void aDeviceThatAppearsIsUsedWithoutARestart() throws Exception {
        assertThat(Rdma.isAvailable()).isTrue();
        assumeTrue(Library.isAtLeast(2, 2), "earlier versions list their devices once");
        try (Rig rig = Rails.rig("verbs,tcp", 9)) {
            rig.server.localAddress(0);
            InetSocketAddress server =
                    new InetSocketAddress(Rails.PLAIN, rig.listen(new Echo()).getPort());
            assertThat(rig.assertEchoes(server, 100).provider()).isEqualTo("tcp");

            Shell.run("""
                    ip link add near9 mtu 4200 type veth peer name far9 mtu 4200
                    ip addr add 10.9.0.1/24 dev near9; ip addr add 10.9.0.2/24 dev far9
                    for end in near9 far9; do ip link set $end up; rdma link add rxe_$end type rxe netdev $end; done""");

            Await.until("a new connection gets there", () -> {
                RdmaChannel client = rig.assertEchoes(server, 100);
                return Await.isTrueWithin(Duration.ofSeconds(5), () -> "rxe_near9".equals(client.device()));
            });
            rig.client.option(RdmaChannelOption.PROVIDERS, "verbs").localAddress("10.9.0.1", 0);
            InetSocketAddress direct = new InetSocketAddress("10.9.0.2", server.getPort());
            Await.until(
                    "the listener has it too",
                    () -> Await.done(rig.tryConnect(direct)).isSuccess());
        }
    }
}
