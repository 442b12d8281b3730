package dev.nettyrdma.it.paths;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaPathEvent;
import dev.nettyrdma.connect.Rehearsal;
import dev.nettyrdma.it.Shell;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.TwoWay;
import java.io.File;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Packets vanish under a checked stream, and later pass again. */
@Tag("guest")
@Order(2)
class FailoverTest {
    private static final int SIZE = 200_000;

    @AfterEach
    void mend() throws Exception {
        Rails.mend();
    }

    @Test
    void aStreamGoesToTheOtherRailThenToTcpAndThenHome() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 3, 4)) {
            TwoWay stream = new TwoWay(rig);
            int home = Rails.railOf(stream.pair.client());
            stream.awaitTraffic();

            Rails.drop(home);
            long start = System.nanoTime();
            Rails.awaitRail(stream.pair, 7 - home);
            System.out.println("On the other rail after "
                    + Duration.ofNanos(System.nanoTime() - start).toMillis() + " ms");
            stream.awaitTraffic();
            Rails.drop(7 - home);
            Rails.awaitRail(stream.pair, 0);
            stream.awaitTraffic();
            Rails.mend();

            Rails.awaitRail(stream.pair, home);
            stream.assertIntact();
            assertThat(stream.server.moves).extracting(RdmaPathEvent::reason).contains("the link fell silent");
            assertThat(rig.clients.stats().movesAfterSilence()).isGreaterThanOrEqualTo(2);
        }
    }

    @Test
    void anIdleClientNoticesThatItsServersBytesAreStuck() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 1)) {
            rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 3_600_000);
            Recorder reader = new Recorder();
            Rig.Pair pair = rig.pair(reader, new Recorder());
            Rails.awaitRail(pair, 1);

            Rails.drop(1);
            long start = System.nanoTime();
            pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 100));

            reader.awaitBytes(100);
            System.out.println("The bytes came after "
                    + Duration.ofNanos(System.nanoTime() - start).toMillis() + " ms");
            assertThat(pair.client().provider()).isEqualTo("tcp");
        }
    }

    @Test
    void verbsAloneChangesRailsAndWaitsRatherThanUseTcp() throws Exception {
        try (Rig rig = Rails.rig("verbs", 1, 2)) {
            rig.server.option(RdmaChannelOption.PROVIDERS, "verbs,tcp").localAddress("10.1.0.2", 0);
            rig.client.localAddress("10.1.0.1", 0);
            TwoWay stream = new TwoWay(rig);
            Await.success(stream.pair.listener().close());

            Rails.drop(1);
            Rails.awaitRail(stream.pair, 2);
            stream.awaitTraffic();
            Rails.drop(2);
            long failed = rig.clients.stats().failedJoins();
            Await.until("it has tried everything", () -> rig.clients.stats().failedJoins() >= failed + 3);
            assertThat(Rails.tcpSockets()).isZero();
            Rails.mend();

            Rails.awaitRail(stream.pair, 1);
            stream.assertIntact();
            assertThat(stream.client.moves).extracting(RdmaPathEvent::provider).containsOnly("verbs");
        }
    }

    @Test
    void aConnectionThatFellBackAtItsStartMovesUp() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 2)) {
            rig.server.localAddress("10.2.0.2", 0);
            rig.client.localAddress("10.2.0.1", 0);
            Rails.drop(2);
            TwoWay stream = new TwoWay(rig);
            assertThat(stream.pair.client().provider()).isEqualTo("tcp");

            Rails.mend();

            Rails.awaitRail(stream.pair, 2);
            stream.assertIntact();
        }
    }

    @Test
    void aHundredMovesLeaveNothingBehind() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 3, 4)) {
            Recorder echoes = new Recorder();
            Rig.Pair pair = rig.pair(echoes, new Echo());
            int home = Rails.railOf(pair.client());
            Rails.awaitRail(pair, home);
            echoes.assertEchoes(pair.client(), 100);

            Usage baseline = Usage.whenSteady(rig);

            for (int move = 0; move < 100; move++) {
                int before = echoes.moves.size();
                long offset = echoes.received();
                int length = move % 10 == 0 ? SIZE : 3000;
                pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), offset, length));
                if (move % 30 == 20) {
                    Rails.awaitRail(pair, home);
                    Rehearsal.breakLink(move % 60 == 20 ? pair.client() : pair.child());
                } else {
                    Rehearsal.move(pair.client());
                }
                Await.until("it has moved", () -> echoes.moves.size() > before || !echoes.errors.isEmpty());
                echoes.awaitBytes(offset + length);
            }

            Rails.awaitRail(pair, home);
            Await.isTrueWithin(Environment.PATIENCE, () -> Usage.of(rig).isWithin(baseline));
            assertThat(Usage.of(rig)).matches(usage -> usage.isWithin(baseline), "within " + baseline);
        }
    }

    private record Usage(long registered, long pinned, long queuePairs, long descriptors) {
        static Usage of(Rig rig) throws Exception {
            return new Usage(
                    rig.clients.stats().registeredMemory(),
                    rig.clients.stats().pinnedMemory(),
                    Shell.run("rdma res show qp").lines().count(),
                    new File("/proc/self/fd").list().length);
        }

        /** Waits until idle domains and slabs have been given back. */
        static Usage whenSteady(Rig rig) throws Exception {
            while (true) {
                Usage before = of(rig);
                if (!Await.isTrueWithin(Duration.ofSeconds(4), () -> !of(rig).equals(before))) {
                    return before;
                }
            }
        }

        boolean isWithin(Usage other) {
            return registered <= other.registered
                    && pinned <= other.pinned
                    && queuePairs <= other.queuePairs
                    && descriptors <= other.descriptors;
        }
    }
}
