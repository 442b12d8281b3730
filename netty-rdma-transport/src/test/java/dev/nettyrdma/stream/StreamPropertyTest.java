package dev.nettyrdma.stream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.loop.Counter;
import java.util.EnumMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Any mix of writes, pauses, shortages and closes, in any order of events, between ends of any geometry. */
class StreamPropertyTest {
    private static final int SEEDS = 4000;

    private final Map<Counter, Long> totals = new EnumMap<>(Counter.class);

    @Test
    void deliversExactlyWhatWasTakenAndLeaksNothing() {
        for (int seed = 0; seed < SEEDS; seed++) {
            try {
                run(new Random(seed));
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed + ": " + e, e);
            }
        }
        assertThat(totals)
                .as("the paths that the seeds reached")
                .containsKeys(
                        Counter.BYTES_SENT_IN_PLACE,
                        Counter.BYTES_RECEIVED_IN_PLACE,
                        Counter.CREDIT_STALLS,
                        Counter.CLOSES_CLEAN,
                        Counter.CLOSES_RESET)
                .doesNotContainKey(Counter.CLOSES_PROTOCOL_ERROR);
    }

    /** The exiting end's process ends at a random moment, without a close. */
    @Test
    void anExitThatLooksCleanLosesNoWriteThatSucceeded() {
        int cleanEnds = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            Simulation simulation = new Simulation(randomEnd(random), randomEnd(random));
            SimulatedEnd exiting = simulation.client;
            SimulatedEnd peer = simulation.server;
            actAtRandom(simulation, random, 0);
            exiting.exiting = true;
            exiting.flush();
            actAtRandom(simulation, random, 0);
            peer.paused = false;
            boolean patient = random.nextBoolean();
            if (patient) {
                exiting.paused = false;
                simulation.settle();
                assertThat(exiting.stream.isReadyForExit()).as("seed %d", seed).isTrue();
                assertThat(exiting.stream.releasedBytes()).as("seed %d", seed).isEqualTo(exiting.written);
            }
            long succeeded = exiting.stream.releasedBytes();

            exiting.stream.terminate();
            simulation.settle();

            boolean clean = peer.stream.failure() == null;
            boolean understood = !exiting.withoutReceipts && !peer.withoutReceipts;
            assertThat(clean).as("seed %d: a clean end", seed).isIn(patient && understood, understood);
            if (clean) {
                cleanEnds++;
                assertThat(peer.stream.hasPeerFinished()).isTrue();
                assertThat(peer.read).as("seed %d", seed).isGreaterThanOrEqualTo(succeeded);
                assertThat(exiting.writeEnds)
                        .as("seed %d: no write is cut", seed)
                        .contains(peer.read);
            }
            simulation.ends().forEach(SimulatedEnd::checkNothingLeaks);
        }
        assertThat(cleanEnds).isGreaterThan(SEEDS / 8);
    }

    private static void actAtRandom(Simulation simulation, Random random, int endings) {
        long nowNanos = 0;
        for (int steps = random.nextInt(600); steps > 0; steps--) {
            nowNanos += TimeUnit.MILLISECONDS.toNanos(random.nextInt(100));
            act(simulation.ends().get(random.nextInt(2)), random, endings, nowNanos);
        }
    }

    private void run(Random random) {
        Simulation simulation = new Simulation(randomEnd(random), randomEnd(random));
        actAtRandom(simulation, random, random.nextInt(4));
        simulation.ends().forEach(end -> end.paused = false);
        simulation.settle();
        simulation.check();
        for (Counter counter : Counter.values()) {
            if (simulation.client.counters.get(counter) > 0) {
                totals.merge(counter, 1L, Long::sum);
            }
        }
    }

    private static SimulatedEnd randomEnd(Random random) {
        int small = Frame.HEADER_SIZE + 1 + random.nextInt(12);
        int slots = Frame.MIN_SLOTS + random.nextInt(6);
        int depth = Math.min(Frame.MAX_SLOTS, slots + random.nextInt(1 << random.nextInt(6)));
        Geometry geometry = new Geometry(small, small + 1 + random.nextInt(60), slots, depth, 1 + random.nextInt(20));
        SimulatedEnd end = new SimulatedEnd(geometry, 1 + random.nextInt(1 << random.nextInt(11)));
        end.withoutReceipts = random.nextInt(4) == 0;
        return end;
    }

    private static void act(SimulatedEnd end, Random random, int endings, long nowNanos) {
        int choice = random.nextInt(1000);
        if (choice < 250 && end.link.canReceive()) {
            end.link.receive();
        } else if (choice < 450 && end.link.canFinishSend()) {
            end.link.finishSend();
        } else if (choice < 600 && end.canRead()) {
            end.read(random.nextInt(2) * random.nextInt(30));
        } else if (choice < 700) {
            end.flush();
        } else if (choice < 850) {
            end.stream.endTurn();
        } else if (choice < 940 && !end.outputEnded) {
            end.write(1 + random.nextInt(1 << random.nextInt(8)), random.nextBoolean());
        } else if (choice < 960) {
            end.stream.tick(nowNanos);
        } else if (choice < 980) {
            end.paused = random.nextInt(3) == 0;
        } else if (choice < 993) {
            end.link.shortOfMemory = random.nextInt(3) == 0;
        } else if (end.closed) {
            end.stream.endTurn();
        } else if (choice < 996 && endings > 0) {
            end.endOutput();
        } else if (choice < 999 && endings > 1) {
            end.close();
        } else if (endings > 2) {
            end.abort();
        }
    }
}
