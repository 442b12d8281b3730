package dev.nettyrdma.path;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.provider.Adapter;
import dev.nettyrdma.provider.Subnet;
import dev.nettyrdma.stream.Hello;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Which paths a client dials, in which order, and how often. */
class PathsTest {
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final Adapter FIRST = adapter("mlx5_0", "10.1.0.1/24", 0x0F);
    private static final Adapter SECOND_RAIL = adapter("mlx5_1", "10.2.0.1/24", 0xF0);

    private final PathHealth health = new PathHealth();
    private final List<FabricPath> rails = pathsTo("10.1.0.2", "10.2.0.2");
    private final Ends ends = rails.getFirst().ends();

    private static Adapter adapter(String device, String subnet, int processors) {
        return new Adapter(device, "ib", Subnet.parse(subnet), BigInteger.valueOf(processors));
    }

    private static AddressOffer offer(String... addresses) {
        return new AddressOffer(
                new InetSocketAddress("203.0.113.1", 80),
                Arrays.stream(addresses)
                        .map(address -> new InetSocketAddress(address, 7))
                        .toList());
    }

    /** The client routes 10.7.0.0/16 over its second adapter, and all else over an ordinary interface. */
    private static List<FabricPath> pathsTo(String... addresses) {
        return FabricPath.to(
                offer(addresses),
                List.of(FIRST, SECOND_RAIL),
                remote ->
                        InetAddress.ofLiteral(remote.getHostString().startsWith("10.7.") ? "10.2.0.1" : "203.0.113.9"));
    }

    @Test
    void aServerCannotAimItsClientAwayFromTheFabric() {
        assertThat(pathsTo(
                        "10.1.0.2",
                        "10.7.0.2",
                        "198.51.100.1",
                        "127.0.0.1",
                        "169.254.0.1",
                        "224.0.0.1",
                        "0.0.0.0",
                        "::1"))
                .map(FabricPath::toString)
                .containsExactly("mlx5_0 10.1.0.1 to 10.1.0.2", "mlx5_1 10.2.0.1 to 10.7.0.2");
    }

    @Test
    void anOfferIsBounded() throws Exception {
        String[] most =
                Collections.nCopies(AddressOffer.MAX_ENTRANCES, "fd00::1").toArray(String[]::new);
        byte[] message = offer(most).encode();
        assertThat(AddressOffer.decode(message)).isEqualTo(offer(most));

        assertThatThrownBy(() -> AddressOffer.decode(Arrays.copyOf(message, message.length - 1)))
                .hasMessageContaining("malformed");
        message[1]++;
        assertThatThrownBy(() -> AddressOffer.decode(message)).hasMessageContaining("17 addresses");
    }

    @Test
    void aSubnetOutranksTheNumaNodeAndThatOutranksLoad() {
        BigInteger anywhere = BigInteger.valueOf(0xFF);
        health.addLinks("mlx5_0", ends.remote(), 1);

        assertThat(health.rank(rails, anywhere)).isEqualTo(rails.reversed());
        assertThat(health.rank(rails, BigInteger.TWO)).isEqualTo(rails);
        assertThat(health.rank(pathsTo("10.7.0.2", "10.1.0.2"), BigInteger.valueOf(0x10))
                        .getFirst())
                .isEqualTo(rails.getFirst());
    }

    @Test
    void aNewPathHasOneTrialForWhichTheOtherStreamsWait() {
        assertThat(health.claim(rails, 0)).isEqualTo(rails.getFirst());
        assertThat(health.claim(rails, 0)).isNull();

        health.onWorks(ends, 0);

        assertThat(List.of(health.claim(rails, 0), health.claim(rails, 0))).containsOnly(rails.getFirst());
    }

    @Test
    void aPathThatNeverWorksCostsAFewDialsAnHour() {
        int dials = 0;
        for (long now = 0; now < 3600 * SECOND; now += SECOND) {
            if (health.claim(rails.subList(0, 1), now) != null) {
                health.onDialFailed(ends, "no answer", now);
                dials++;
            }
        }

        assertThat(dials).isEqualTo(15);
    }

    @Test
    void aPathThatFlapsIsLeftAloneForLongerEachTimeUntilItHasBeenSteady() {
        List<Long> waits = new ArrayList<>();
        long now = 0;
        for (long steadySeconds : new long[] {0, 1, 1, 1, 100}) {
            health.onWorks(ends, now);
            now += steadySeconds * SECOND;
            assertThat(health.onLost(ends, "silent", now)).isTrue();
            assertThat(health.onLost(ends, "silent", now))
                    .as("another stream's report of the same")
                    .isFalse();
            long lost = now;
            while (health.claim(rails.subList(0, 1), now) == null) {
                now += SECOND;
            }
            waits.add((now - lost) / SECOND);
        }

        assertThat(waits).containsExactly(2L, 4L, 8L, 16L, 2L);
    }

    @Test
    void aRescueTriesAnotherRailThenTcpThenTheRest() {
        Rescue rescue = new Rescue(ends, 0);

        rescue.startRound(rails, health::isSuspect, true);

        assertThat(Arrays.asList(rescue.next(), rescue.next(), rescue.next()))
                .containsExactly(rails.getLast(), null, rails.getFirst());
    }

    /** A device that is being removed refuses, while the first dial of another can be slow. */
    @Test
    void aRefusalBesideASilenceIsNoDeathUntilItHasBeenRepeated() {
        Rescue rescue = new Rescue(ends, 0);
        List<Boolean> verdicts = new ArrayList<>();

        for (int round = 0; round < 3; round++) {
            rescue.startRound(rails, health::isSuspect, false);
            rescue.onFailed(rescue.next(), "no answer", false);
            rescue.onFailed(rescue.next(), "refused", true);
            verdicts.add(rescue.showsPeerGone(true));
        }

        assertThat(verdicts).containsExactly(false, false, true);
        assertThat(rescue.showsPeerGone(false))
                .as("with a link that is only silent")
                .isFalse();
    }

    @Test
    void refusalsOnTheFabricAndOverTcpAreADeathAtOnce() {
        Rescue rescue = new Rescue(ends, 0);
        rescue.startRound(rails, health::isSuspect, true);

        rescue.onFailed(rescue.next(), "refused", true);
        assertThat(rescue.showsPeerGone(true)).isFalse();
        rescue.onFailed(rescue.next(), "refused", true);

        assertThat(rescue.showsPeerGone(true)).isTrue();
    }

    @Test
    void aTicketIsGoodOnceAndForOneStreamAndALostOneDoesNotMatter() throws Exception {
        Hello hello = new Hello(1, 1, 4096, 4096, 8, 1, 0);
        InetSocketAddress entrance = rails.getFirst().remote();
        Tickets server = new Tickets();
        Tickets client = Tickets.decode(hello.encodeWith(server.encode()));
        byte[] lost = client.issue(entrance).request(hello);
        Tickets.Ticket ticket = client.issue(entrance);
        byte[] join = ticket.request(hello);

        assertThat(join).hasSizeLessThanOrEqualTo(55);
        assertThat(new Tickets().redeem(join, entrance)).isNull();
        assertThat(server.redeem(join, rails.getLast().remote()))
                .as("at another address")
                .isNull();
        assertThat(server.redeem(join, null)).as("over tcp").isNull();
        assertThat(ticket.isAnsweredBy(join)).as("an echo of the join").isFalse();
        assertThat(ticket.isAnsweredBy(server.redeem(join, entrance).answer(hello)))
                .isTrue();
        assertThat(server.redeem(join, entrance)).isNull();
        assertThat(server.redeem(lost, entrance)).isNull();
    }
}
