package dev.nettyrdma.it.paths;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.it.Shell;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.TwoWay;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Links go down and devices are removed under a checked stream. Each test uses rails up, so these come last. */
@Tag("guest")
@Order(4)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LostAdapterTest {
    private static Rig rigOn(int rail, int... rails) {
        Rig rig = Rails.rig("verbs,tcp", rails);
        rig.server.localAddress("10." + rail + ".0.2", 0);
        rig.client.localAddress("10." + rail + ".0.1", 0);
        return rig;
    }

    @Test
    @Order(1)
    void aLinkGoesDown() throws Exception {
        try (Rig rig = rigOn(3, 3, 2)) {
            TwoWay stream = new TwoWay(rig);
            Rails.awaitRail(stream.pair, 3);
            stream.awaitTraffic();

            Shell.run("ip link set near3 down");

            Rails.awaitRail(stream.pair, 2);
            stream.assertIntact();
        }
    }

    @Test
    @Order(2)
    void theClientsDeviceIsRemovedAndThenTheServersLast() throws Exception {
        try (Rig rig = Rails.rig("verbs,tcp", 1, 2)) {
            TwoWay stream = new TwoWay(rig);
            int first = Rails.railOf(stream.pair.client());
            stream.awaitTraffic();

            Rails.remove("rxe_near" + first);
            Rails.awaitRail(stream.pair, 3 - first);
            stream.awaitTraffic();
            Rails.remove("rxe_far" + (3 - first));
            Rails.awaitRail(stream.pair, 0);
            Await.until(
                    "the removed devices' domains have closed",
                    () -> rig.clients.stats().pinnedMemory() == 0);

            stream.assertIntact();
            assertThat(rig.servers.stats().movesAfterLoss()
                            + rig.servers.stats().movesAfterSilence())
                    .isGreaterThanOrEqualTo(2);
            assertThat(rig.servers.stats().resetCloses()).isZero();
        }
    }
}
