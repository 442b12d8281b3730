package dev.nettyrdma.stream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.stream.MovingSimulation.Fault;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Repeats each seeded run once for every frame that it sends, and has the link fail there. The runs have both directions busy,
 * pauses in reading, shortages of memory, sends in place, half-closes and closes.
 */
class MovesPropertyTest {
    private static final int SEEDS = Integer.getInteger("seeds", 60);

    /** A move takes about this many frames, so a further fault within them strikes in the middle of one. */
    private static final int FRAMES_OF_A_MOVE = 8;

    private long moves;
    private long sentInPlace;

    @ParameterizedTest
    @EnumSource
    void aFaultAtAnyFrameLosesNothing(Fault fault) {
        atEveryFrame((frame, random) -> Map.of(frame, fault));
    }

    @ParameterizedTest
    @EnumSource
    void norDoFurtherFaultsInTheMiddleOfTheMove(Fault fault) {
        atEveryFrame((frame, random) -> {
            Map<Integer, Fault> faults = new HashMap<>(Map.of(frame, fault));
            for (int next = frame, count = 1 + random.nextInt(4); count > 0; count--) {
                next += 1 + random.nextInt(FRAMES_OF_A_MOVE);
                faults.put(next, List.of(Fault.values()).get(random.nextInt(Fault.values().length)));
            }
            return faults;
        });
    }

    private void atEveryFrame(BiFunction<Integer, Random, Map<Integer, Fault>> plan) {
        int runs = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            for (int frame = run(seed, Map.of()); frame >= 0; frame--, runs++) {
                run(seed, plan.apply(frame, random));
            }
        }
        assertThat(moves).as("moves in %d runs", runs).isGreaterThan(runs / 2);
        assertThat(sentInPlace).isPositive();
    }

    /** Returns how many frames were sent. */
    private int run(int seed, Map<Integer, Fault> faults) {
        MovingSimulation simulation = new MovingSimulation(seed);
        try {
            simulation.run(faults);
            int frames = simulation.framesSent();
            simulation.check();
            moves += simulation.moves();
            sentInPlace += simulation.client.counters.get(Counter.BYTES_SENT_IN_PLACE);
            return frames;
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError("seed " + seed + " with " + faults + ": " + e, e);
        }
    }
}
