package dev.nettyrdma.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Visits every state that two short scripts can reach with the smallest slots and window. Wherever nothing more can
 * happen, the outcome must be right; and the search ends only if the frames do.
 *
 * <p>In a script, a digit writes that many bytes, {@code P} writes two in place, {@code i} lets the end go idle,
 * {@code s} shuts the output down, {@code c} closes and {@code a} aborts.
 */
class StreamInterleavingTest {
    private static final int WINDOW = 2;
    private static final int MAX_STATES = 400_000;
    private static final int ACTIONS_PER_END = 5;

    @ParameterizedTest
    @CsvSource({"3, ''", "Pc, ''", "1c, c", "Pa, ''", "s, 1c", "1, 1", "s, a"})
    void everyOrderOfEventsEndsWell(String clientScript, String serverScript) {
        explore(clientScript, serverScript);
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"1c, 1c", "Pa, 1", "2, i", "1s, 1a"})
    void soDoesEveryOrderForLongerScripts(String clientScript, String serverScript) {
        explore(clientScript, serverScript);
    }

    private static void explore(String clientScript, String serverScript) {
        Set<Long> seen = new HashSet<>();
        ArrayDeque<byte[]> paths = new ArrayDeque<>();
        paths.add(new byte[0]);
        int finalStates = 0;
        while (!paths.isEmpty()) {
            byte[] path = paths.remove();
            Run run = new Run(clientScript, serverScript, path);
            long state = StateDigest.of(run);
            boolean stuck = true;
            for (byte action = 0; action < 2 * ACTIONS_PER_END; action++) {
                long next = run.apply(action) ? StateDigest.of(run) : state;
                if (next != state) {
                    stuck = false;
                    if (seen.add(next)) {
                        byte[] longer = Arrays.copyOf(path, path.length + 1);
                        longer[path.length] = action;
                        paths.add(longer);
                    }
                    run = new Run(clientScript, serverScript, path);
                }
            }
            if (stuck) {
                finalStates++;
                run.simulation.check();
            }
            assertThat(seen.size()).isLessThan(MAX_STATES);
        }
        assertThat(finalStates).isPositive();
        System.out.printf("'%s' against '%s': %,d states%n", clientScript, serverScript, seen.size());
    }

    private static final class Run {
        final Simulation simulation = new Simulation(Simulation.SMALLEST, WINDOW);
        private String clientScript;
        private String serverScript;

        Run(String clientScript, String serverScript, byte[] path) {
            this.clientScript = clientScript;
            this.serverScript = serverScript;
            for (byte action : path) {
                apply(action);
            }
        }

        /** Returns false if the action is not possible now. */
        boolean apply(int action) {
            boolean isClient = action < ACTIONS_PER_END;
            SimulatedEnd end = isClient ? simulation.client : simulation.server;
            String script = isClient ? clientScript : serverScript;
            int kind = action % ACTIONS_PER_END;
            if (kind == 0 && end.link.canReceive()) {
                end.link.receive();
            } else if (kind == 1 && end.link.canFinishSend()) {
                end.link.finishSend();
            } else if (kind == 2 && end.canRead()) {
                end.read(0);
            } else if (kind == 3) {
                end.flush();
                end.stream.endTurn();
            } else if (kind == 4 && !script.isEmpty()) {
                perform(end, script.charAt(0));
                clientScript = isClient ? script.substring(1) : clientScript;
                serverScript = isClient ? serverScript : script.substring(1);
            } else {
                return false;
            }
            return true;
        }

        private static void perform(SimulatedEnd end, char step) {
            switch (step) {
                case 'P' -> end.write(2, true);
                case 's' -> end.endOutput();
                case 'c' -> end.close();
                case 'a' -> end.abort();
                case 'i' -> {
                    end.stream.tick(TimeUnit.SECONDS.toNanos(1));
                    end.stream.tick(TimeUnit.SECONDS.toNanos(2));
                }
                default -> end.write(step - '0', false);
            }
        }
    }
}
