package dev.nettyrdma.it.agent;

import dev.nettyrdma.it.Shell;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;

/**
 * Measures programs with and without the agent, in turns, and prints the medians and their ratios. Its arguments are any
 * of {@code start}, {@code grpc} and {@code spark}. {@code docs/performance.md} says how to run it.
 */
public final class AgentBenchmark {
    private static final String STOCK = "stock";
    private static final int ROUNDS = Integer.getInteger("rounds", 3);
    private static final int WARM_UP_JOBS = 3;
    private static final int JOBS = 8;

    /** One run of a program, which returns its figures by name. */
    private interface Run {
        Map<String, Double> measure(List<String> flags, Path directory) throws Exception;
    }

    private AgentBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        for (String name : arguments) {
            switch (name) {
                case "start" -> compare(AgentBenchmark::start, 5 * ROUNDS, "socket", "shm");
                case "grpc" -> compare(AgentBenchmark::grpc, ROUNDS, "shm");
                case "spark" ->
                    compare(
                            AgentBenchmark::spark,
                            ROUNDS,
                            System.getProperty("providers", "socket,tcp,shm").split(","));
                default -> throw new IllegalArgumentException("'" + name + "' is not start, grpc or spark");
            }
        }
    }

    private static void compare(Run run, int rounds, String... providers) throws Exception {
        Map<String, Map<String, List<Double>>> figures = new TreeMap<>();
        for (int round = 0; round < rounds; round++) {
            for (String provider : Agents.plus(List.of(STOCK), providers)) {
                Path directory = Files.createTempDirectory("agent-benchmark");
                run.measure(provider.equals(STOCK) ? List.of() : Agents.flagsFor(provider), directory)
                        .forEach((name, value) -> figures.computeIfAbsent(name, first -> new LinkedHashMap<>())
                                .computeIfAbsent(provider, first -> new ArrayList<>())
                                .add(value));
                Shell.run("rm -r " + directory);
            }
        }
        figures.forEach((name, byProvider) -> byProvider.forEach((provider, values) -> System.out.printf(
                "%-28s %-7s %8.1f  %.2f x  (%.1f to %.1f)%n",
                name,
                provider,
                median(values),
                median(values) / median(byProvider.get(STOCK)),
                Collections.min(values),
                Collections.max(values))));
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }

    /** The JVM starts more slowly with any agent at all, so this also times one that does nothing. */
    private static Map<String, Double> start(List<String> flags, Path directory) throws Exception {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Premain-Class", EmptyAgent.class.getName());
        Path empty = directory.resolve("empty.jar");
        new JarOutputStream(Files.newOutputStream(empty), manifest).close();
        String hello = StandDownTest.Hello.class.getName();
        return Map.of(
                "no Netty, ms", millisUntil("hello", Agents.PROGRAMS, flags, hello),
                "no Netty, empty agent, ms",
                        millisUntil(
                                "hello",
                                Agents.PROGRAMS,
                                flags.isEmpty() ? flags : List.of("-javaagent:" + empty),
                                hello),
                "first echo, ms",
                        millisUntil(
                                "echoed",
                                Agents.PROGRAMS + ":" + Agents.NETTY,
                                flags,
                                EchoProgram.class.getName(),
                                "NIO",
                                Agents.HOST,
                                "both"));
    }

    public static final class EmptyAgent {
        public static void premain(String arguments) {}
    }

    private static double millisUntil(String line, String classPath, List<String> flags, String... main)
            throws Exception {
        List<String> command = new ArrayList<>(List.of(Jvm.JAVA, "-cp", classPath));
        command.addAll(flags);
        long start = System.nanoTime();
        try (Jvm jvm = new Jvm(Agents.plus(command, main), Map.of())) {
            jvm.awaitLine(line);
            double millis = (System.nanoTime() - start) / 1e6;
            jvm.awaitExit(0);
            return millis;
        }
    }

    private static Map<String, Double> grpc(List<String> flags, Path directory) throws Exception {
        try (Jvm server = new Jvm(Program.GRPC.command(flags, "server", Program.KEYS, Agents.HOST), Map.of());
                Jvm client = new Jvm(
                        Program.GRPC.command(
                                flags, "client", Program.KEYS, Agents.HOST, server.awaitLine("port "), "200000", "64"),
                        Map.of())) {
            return Map.of("unary call, us", Long.parseLong(client.awaitLine("median ns ", Program.PATIENCE)) / 1e3);
        }
    }

    private static Map<String, Double> spark(List<String> flags, Path directory) throws Exception {
        try (SparkCluster spark = new SparkCluster(directory, flags, 200)) {
            for (int job = 0; job < WARM_UP_JOBS; job++) {
                spark.run("shuffle");
            }
            long before = shuffleNanos(spark);
            List<Double> times = new ArrayList<>();
            for (int job = 0; job < JOBS; job++) {
                times.add((double) spark.run("shuffle"));
            }
            return Map.of(
                    "shuffle loops' CPU a job, ms",
                    (shuffleNanos(spark) - before) / 1e6 / JOBS,
                    "job, ms",
                    median(times));
        }
    }

    /** Returns the processor time that the executors' shuffle loops have used, in the kernel too. */
    private static long shuffleNanos(SparkCluster spark) throws IOException {
        long nanos = 0;
        for (ProcessHandle executor : spark.executors()) {
            try (Stream<Path> threads = Files.list(Path.of("/proc/" + executor.pid() + "/task"))) {
                for (Path thread : threads.toList()) {
                    try {
                        if (Files.readString(thread.resolve("comm")).startsWith("shuffle-")) {
                            nanos += Long.parseLong(Files.readString(thread.resolve("schedstat"))
                                    .split(" ", -1)[0]);
                        }
                    } catch (FileSystemException e) {
                        // Some other thread has just ended.
                    }
                }
            }
        }
        return nanos;
    }
}
