package dev.nettyrdma.stream;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.loop.Counter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Checks the protocol's overhead and its timers, with the sizes that are used in production. */
class StreamTest {
    private static final int WINDOW = 1 << 20;
    private static final int IDLE_BYTES = Geometry.DEFAULT.smallSlots() * Geometry.DEFAULT.smallSlotSize();

    private final Simulation simulation = new Simulation(Geometry.DEFAULT, WINDOW);
    private final SimulatedEnd client = simulation.client;
    private final SimulatedEnd server = simulation.server;
    private long seconds;

    @AfterEach
    void leaksNothing() {
        simulation.ends().forEach(SimulatedEnd::checkNothingLeaks);
    }

    @Test
    void creditsRideAlongInAPingPong() {
        for (int round = 0; round < 70_000; round++) { // The 16-bit slot numbers wrap.
            for (SimulatedEnd end : simulation.ends()) {
                end.write(1, false);
                end.stream.endTurn();
                end.link.finishSend();
                end.link.peer.receive();
            }
            simulation.ends().forEach(end -> end.read(0));
        }

        assertThat(client.read).isEqualTo(70_000);
        assertThat(client.counters.get(Counter.SENDS)).isEqualTo(70_000);
        assertThat(server.counters.get(Counter.SENDS)).isEqualTo(70_000);
    }

    @Test
    void aTurnsFirstFlushLeavesAtOnceAndTheRestMerge() {
        client.write(64, false);
        assertThat(client.counters.get(Counter.SENDS)).isEqualTo(1);

        for (int i = 1; i < 64; i++) {
            client.write(64, false);
        }
        simulation.settle();

        assertThat(server.read).isEqualTo(64 * 64);
        assertThat(client.counters.get(Counter.SENDS)).isEqualTo(2);
    }

    @Test
    void onlyACompletionThatSomethingWaitsForCallsForATurn() {
        client.write(64, false);
        client.stream.endTurn();
        assertThat(client.link.finishSend()).as("a copied send").isFalse();

        client.write(64, true);
        client.stream.endTurn();
        assertThat(client.link.finishSend()).as("a send in place").isTrue();

        client.link.shortOfMemory = true;
        client.write(64, false);
        client.write(64, false);
        assertThat(client.link.finishSend()).as("the only send buffer").isTrue();
    }

    @Test
    void slotsGrowUnderLoadAndShrinkWhenIdle() {
        assertThat(server.link.postedBytes()).isEqualTo(IDLE_BYTES);

        client.write(4 * WINDOW, true);
        simulation.settle();
        assertThat(server.link.postedBytes()).isGreaterThanOrEqualTo(WINDOW);
        assertThat(client.link.postedBytes()).isEqualTo(IDLE_BYTES);

        pass(2, client, server);
        assertThat(server.link.postedBytes()).isEqualTo(IDLE_BYTES);
    }

    @Test
    void aPausedReaderTakesOneWindowAndKeepsNoSlot() {
        server.paused = true;
        client.write(3 * WINDOW, true);
        simulation.settle();

        assertThat(client.stream.releasedBytes()).isEqualTo(WINDOW);
        assertThat(server.counters.get(Counter.BYTES_RECEIVED_IN_PLACE)).isZero();
    }

    @Test
    void aStreamMovesOnWithNoMemoryToSpare() {
        simulation.ends().forEach(end -> end.link.shortOfMemory = true);
        simulation.ends().forEach(end -> end.write(300_000, true));
        simulation.settle();

        assertThat(client.read).isEqualTo(300_000);
        assertThat(server.read).isEqualTo(300_000);
    }

    @Test
    void probesKeepAnIdleOrPausedPeerAlive() {
        simulation.ends().forEach(end -> end.stream.setLivenessTimeout(SECONDS.toNanos(60)));
        server.paused = true;
        client.write(2 * WINDOW, false);
        pass(10, client, server);
        long sends = client.counters.get(Counter.SENDS);

        pass(600, client, server);

        assertThat(client.stream.hasEnded()).isFalse();
        assertThat(server.stream.hasEnded()).isFalse();
        assertThat(client.counters.get(Counter.SENDS) - sends).isBetween(20L, 50L);
    }

    @Test
    void aSilentPeerIsGivenUpAtTheTimeout() {
        client.stream.setLivenessTimeout(SECONDS.toNanos(60));

        pass(60, client);
        assertThat(client.stream.hasEnded()).isFalse();
        pass(1, client);

        assertThat(client.stream.failure()).hasMessageContaining("silent for 60000 ms");
        assertThat(client.counters.get(Counter.CLOSES_TIMED_OUT)).isEqualTo(1);
    }

    @Test
    void aPauseOfHalfTheTimeoutIsHarmlessWheneverItStarts() {
        simulation.ends().forEach(end -> end.stream.setLivenessTimeout(SECONDS.toNanos(60)));
        for (int phase = 1; phase <= 30; phase++) {
            pass(phase, client, server);
            pass(30, phase % 2 == 0 ? client : server);
            simulation.settle();
        }

        assertThat(client.stream.hasEnded()).isFalse();
        assertThat(server.stream.hasEnded()).isFalse();
    }

    @Test
    void ourOwnPauseIsNotThePeersSilence() {
        client.stream.setLivenessTimeout(SECONDS.toNanos(60));
        pass(1, client, server);

        seconds += 3600;
        pass(100, client, server);

        assertThat(client.stream.hasEnded()).isFalse();
    }

    @Test
    void aTimeoutOfZeroNeitherProbesNorCloses() {
        client.stream.setLivenessTimeout(0);

        pass(1000, client);

        assertThat(client.stream.hasEnded()).isFalse();
        assertThat(client.counters.get(Counter.SENDS)).isZero();
    }

    @Test
    void aCloseThatIsNotAcknowledgedEndsAtItsDeadline() {
        client.stream.close(SECONDS.toNanos(5));

        pass(4, client);
        assertThat(client.link.closed).isFalse();
        pass(1, client);

        assertThat(client.link.closed).isTrue();
        assertThat(client.stream.failure()).hasMessageContaining("did not acknowledge");
    }

    /** Lets time pass for the ends that are running. Frames move only if both are. */
    private void pass(int count, SimulatedEnd... running) {
        for (int i = 0; i < count; i++) {
            seconds++;
            for (SimulatedEnd end : running) {
                end.stream.tick(SECONDS.toNanos(seconds));
                end.stream.endTurn();
            }
            if (running.length == 2) {
                simulation.settle();
            }
        }
    }

    @Test
    void aPeersHugeWindowDoesNotSizeWhatACloseCopies() throws Exception {
        Simulation generous = new Simulation(Geometry.DEFAULT, Frame.MAX_WINDOW);
        generous.client.write(6 << 20, false);

        generous.client.stream.writeLast(generous.client);

        assertThat(generous.client.taken).isBetween(4L << 20, 5L << 20);
    }
}
