package dev.nettyrdma.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.nettyrdma.RdmaRegion.Access;
import dev.nettyrdma.it.compatibility.Peer.Counts;
import dev.nettyrdma.it.compatibility.Peer.Datagram;
import dev.nettyrdma.it.compatibility.Peer.Grant;
import dev.nettyrdma.it.compatibility.Peer.Notice;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Today's build talks to each release, in both roles, on the {@link Environment}'s provider. One JVM for each release serves
 * all the tests, because the emulated guest takes long to start one.
 */
@Tag("compatibility")
class ReleasedWireTest {
    /**
     * Writes that fit a small slot, straddle one, and fill several large ones. Together they exceed the receive window, so
     * the stream only gets through if each end understands the other's credits.
     */
    private static final int[] SIZES = {1, 100, 4_000, 4_144, 4_145, 20_000, 1 << 20, 7, 3 << 20, 131_073, 1 << 20, 3};

    private static final long TOTAL = Arrays.stream(SIZES).sum();

    private static final LocalPeer TODAY = new LocalPeer();
    private static final List<RemotePeer> RELEASES = new ArrayList<>();

    @BeforeAll
    static void startTheReleases() throws Exception {
        for (Build release : Build.releases()) {
            RELEASES.add(new RemotePeer(release));
        }
        assertThat(Path.of(TODAY.origin())).isIn(Build.today().moduleJars());
        for (RemotePeer remote : RELEASES) {
            assertThat(Path.of(remote.peer().origin()))
                    .isEqualTo(remote.release().commandJar());
        }
    }

    @AfterAll
    static void stopThePeers() throws Exception {
        for (RemotePeer remote : RELEASES) {
            remote.close();
        }
        TODAY.shutDown();
    }

    static Stream<Arguments> bothRoles() {
        Named<Peer> today = named("today", TODAY);
        return RELEASES.stream()
                .map(remote -> named(remote.release().name(), remote.peer()))
                .flatMap(release -> Stream.of(arguments(today, release), arguments(release, today)));
    }

    static boolean hasMoreThanStreams() {
        return !Environment.CONNECTIONLESS;
    }

    static boolean isTcp() {
        return Environment.PROVIDER.equals("tcp");
    }

    @ParameterizedTest(name = "{0} connects to {1}")
    @MethodSource("bothRoles")
    void aStreamFlowsBothWaysAroundAHalfClose(Peer client, Peer server) throws Exception {
        reset(client, server);
        connect(client, server);

        client.send(SIZES);
        client.shutdownOutput();
        assertThat(server.awaitEndOfInput()).isEqualTo(TOTAL);
        server.send(SIZES);
        server.disconnect();
        assertThat(client.awaitEndOfInput()).isEqualTo(TOTAL);
        client.disconnect();

        for (Peer peer : List.of(client, server)) {
            Await.until("the close counts as clean", () -> peer.counts().cleanCloses() == 1);
            Counts counts = peer.counts();
            assertThat(counts.sentCopied()).as("bytes sent as copies").isPositive();
            if (!Environment.CONNECTIONLESS) {
                assertThat(counts.sentInPlace()).as("bytes sent in place").isPositive();
                // Only a large slot is ever lent to the reader, so this shows that the ends agreed on using them.
                assertThat(counts.receivedInPlace()).as("bytes read in place").isPositive();
            }
        }
    }

    /** Probes are the same on every provider, and only {@code tcp} is sure to run where a short timeout can be met. */
    @ParameterizedTest(name = "{0} probes {1}")
    @MethodSource("bothRoles")
    @EnabledIf("isTcp")
    void aProbeIsAnswered(Peer prober, Peer other) throws Exception {
        reset(prober, other);
        prober.livenessTimeout(4_000 * Environment.SLOWDOWN);
        connect(prober, other);

        // Neither end has anything else to say, so these frames can only be the probe and its answer.
        other.awaitFrame();
        prober.awaitFrame();

        prober.send(1);
        other.awaitBytes(1);
    }

    @ParameterizedTest(name = "{0} uses the region of {1}")
    @MethodSource("bothRoles")
    @EnabledIf("hasMoreThanStreams")
    void aRegionIsReadWrittenAndRevoked(Peer user, Peer owner) throws Exception {
        int third = 100_000;
        long notice = 0x8102030405060708L;
        reset(user, owner);
        connect(user, owner);

        assertThat(user.decode(owner.expose(10, 0, Access.READ))).isEqualTo(new Grant(10, true, false));
        assertThat(user.decode(owner.expose(20, 0, Access.WRITE))).isEqualTo(new Grant(20, false, true));
        assertThat(user.decode(owner.expose(3 * third, third, Access.READ_WRITE)))
                .isEqualTo(new Grant(3L * third, true, true));
        // The descriptors came by way of the test, so a byte of the stream shows that the grants have arrived too.
        owner.send(1);
        user.awaitBytes(1);

        assertThat(user.readsPattern(7, third - 7)).as("the read").isTrue();

        assertThat(owner.holdsPattern(third, third)).as("before the write").isFalse();
        user.write(third, third);
        assertThat(owner.holdsPattern(third, third)).as("after the write").isTrue();

        user.writeWithNotice(2 * third, third, notice);
        assertThat(owner.awaitNotice()).isEqualTo(new Notice(2L * third, third, notice));
        assertThat(owner.holdsPattern(0, 3 * third)).as("after the notice").isTrue();

        owner.revoke();
        assertThatThrownBy(() -> user.readsPattern(0, 1)).hasMessageContaining("revoked");
        // A revocation that goes unanswered completes too, but it resets the connection.
        user.send(1);
        owner.awaitBytes(1);
    }

    @ParameterizedTest(name = "{0} sends first to {1}")
    @MethodSource("bothRoles")
    @EnabledIf("hasMoreThanStreams")
    void datagramsFindTheirPeerAndAreAnswered(Peer first, Peer second) throws Exception {
        reset(first, second);
        int firstPort = first.bindDatagrams();
        int secondPort = second.bindDatagrams();
        String host = Environment.ADDRESS.getHostAddress();
        // A channel that lists verbs alone never falls back to udp for a peer.
        assertThat(List.of(first.datagramProvider(), second.datagramProvider()))
                .containsOnly(isTcp() ? "udp" : Environment.PROVIDER);

        // Each end must take the largest datagram that the other may send.
        for (int length : new int[] {1, 1_000, first.maxDatagramLength(), second.maxDatagramLength()}) {
            first.sendDatagram(secondPort, length);
            assertThat(second.awaitDatagram()).isEqualTo(new Datagram(length, host, firstPort));
            second.sendDatagram(firstPort, length);
            assertThat(first.awaitDatagram()).isEqualTo(new Datagram(length, host, secondPort));
        }
    }

    private static void reset(Peer one, Peer other) throws Exception {
        one.reset();
        other.reset();
    }

    private static void connect(Peer client, Peer server) throws Exception {
        client.connect(server.listen());
        assertThat(List.of(client.awaitConnection(), server.awaitConnection()))
                .as("the providers in use")
                .containsOnly(Environment.PROVIDER);
    }
}
