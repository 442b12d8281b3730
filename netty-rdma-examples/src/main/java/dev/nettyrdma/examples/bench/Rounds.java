package dev.nettyrdma.examples.bench;

import static java.util.Objects.requireNonNull;

import java.io.Console;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures a workload. Each contender warms up, and then they take turns in each round, so that a noisy moment on the
 * machine affects them all alike.
 *
 * @param millis how long each contender runs in a round
 * @param warmUpMillis the longest that each contender warms up
 */
record Rounds(int count, int millis, int warmUpMillis) {
    /** The JIT compilers of both ends count as quiet in a round or slice in which they work for less than this. */
    static final int QUIET_COMPILE_MILLIS = 10;

    private static final int SLICE_MILLIS = 100;
    private static final int QUIET_SLICES = 5;

    List<Result> measure(Workload workload, List<Contender> all) throws IOException {
        List<Contender> contenders = new ArrayList<>(all);
        contenders.removeIf(contender -> !contender.canRun(workload));
        Map<String, List<Sample>> samples = new LinkedHashMap<>();
        for (Contender contender : contenders) {
            samples.put(contender.name, new ArrayList<>());
            if (!workload.isCold()) {
                showProgress(workload.name() + ": warming up " + contender.name);
                warmUp(contender, workload.kind() == Workload.Kind.IDLE ? Workload.named("pingpong-64") : workload);
            }
        }
        for (int round = 1; round <= count; round++) {
            showProgress(workload.name() + ": round " + round);
            for (Contender contender : contenders) {
                requireNonNull(samples.get(contender.name)).add(contender.run(workload, millis, false));
            }
            Collections.rotate(contenders, 1);
        }
        showProgress("");
        return samples.keySet().stream()
                .map(name -> Result.of(workload, name, samples))
                .toList();
    }

    /** Repeats a workload until the JIT is quiet or the time is up. On few cores a busy JIT distorts every figure. */
    private void warmUp(Contender contender, Workload workload) throws IOException {
        long startNanos = System.nanoTime();
        int quiet = 0;
        do {
            Sample slice = contender.run(workload, Math.min(millis, SLICE_MILLIS), true);
            quiet = slice.compileMillis() < QUIET_COMPILE_MILLIS ? quiet + 1 : 0;
        } while (quiet < QUIET_SLICES && System.nanoTime() - startNanos < warmUpMillis * 1_000_000L);
    }

    /** Overwrites the terminal's last line, so that nothing is left between the rows of the table. */
    @SuppressWarnings("SystemConsoleNull") // Java 25 returns null again.
    private static void showProgress(String text) {
        Console console = System.console();
        if (console != null && console.isTerminal()) {
            System.err.printf("%-50s\r", text);
        }
    }
}
