package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Starts JVMs under the agent, and reads what it says that they carried. */
public final class Agents {
    public static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    public static final Path JAR = ROOT.resolve("netty-rdma-agent/target/netty-rdma-agent.jar");
    public static final String FLAG = "-javaagent:" + JAR;

    /** The test classes, among which are the plain Netty programs. They bring no class of the transport's. */
    public static final String PROGRAMS =
            ROOT.resolve("it/target/test-classes") + ":" + ROOT.resolve("netty-rdma-transport/target/test-classes");

    /** The provider that can share a port with {@code socket} here. */
    public static final String MIXED = Environment.PROVIDER.equals("verbs") ? "verbs" : "shm";

    /** Whether to run the cases that CI has no time for. */
    public static final boolean ALL_CASES = System.getenv("RDMA_ALL_CASES") != null;

    public static final String HOST = Environment.ADDRESS.getHostAddress();

    /** Netty's jars, in the version that the tests run on. */
    public static final String NETTY = jars(jar -> jar.contains("/io/netty/") && !jar.contains("testsuite"));

    private static final Pattern TOTALS =
            Pattern.compile("(\\d+) connections? on (\\w+), (\\d+) B sent, (\\d+) B received");

    /** What one provider has carried. */
    public record Carried(long connections, long sent, long received) {}

    private Agents() {}

    /** Returns those jars of the tests' own class path that match. */
    public static String jars(Predicate<String> wanted) {
        return Arrays.stream(Jvm.CLASS_PATH.split(":")).filter(wanted).collect(Collectors.joining(":"));
    }

    /**
     * Returns the flags that put a program on a provider. verbs stands alone, since a new JVM in the guest can need more than
     * the 2 s after which it would fall back. The agent's default list serves for
     * socket where there is no device.
     */
    public static List<String> flagsFor(String provider) {
        return switch (provider) {
            case "socket" -> List.of(FLAG);
            case "shm" -> List.of(FLAG, "-Ddev.nettyrdma.providers=shm,verbs,socket");
            default -> List.of(FLAG, "-Ddev.nettyrdma.providers=" + provider);
        };
    }

    /** Returns the flags with which a program takes both {@link #MIXED} and stock peers. */
    public static List<String> mixedFlags() {
        return MIXED.equals("verbs") ? List.of(FLAG) : flagsFor(MIXED);
    }

    /** Starts a program with these JVM flags and no others that matter. */
    public static Jvm start(List<String> flags, String classPath, Class<?> main, String... arguments)
            throws IOException {
        List<String> command = new ArrayList<>(List.of(Jvm.JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-ea"));
        command.addAll(flags);
        command.addAll(List.of("-cp", PROGRAMS + ":" + classPath, main.getName()));
        command.addAll(List.of(arguments));
        return new Jvm(command, Map.of());
    }

    /** Runs a program that must succeed, and returns its output. */
    public static String run(List<String> flags, String classPath, Class<?> main, String... arguments)
            throws Exception {
        try (Jvm jvm = start(flags, classPath, main, arguments)) {
            return jvm.awaitExit(0);
        }
    }

    /** Returns the cases to run: the first, or all. */
    public static <T> List<T> cases(List<T> all) {
        return ALL_CASES ? all : all.subList(0, 1);
    }

    public static List<String> plus(List<String> flags, String... more) {
        return Stream.concat(flags.stream(), Stream.of(more)).toList();
    }

    /** Returns the agent's lines in an output, without their prefix. */
    public static List<String> linesOf(String output) {
        return output.lines()
                .filter(line -> line.startsWith("netty-rdma: "))
                .map(line -> line.substring("netty-rdma: ".length()))
                .toList();
    }

    /** Returns the totals by provider from the one summary in an output. */
    public static Map<String, Carried> carried(String output) {
        List<String> summaries = linesOf(output).stream()
                .filter(line -> line.startsWith("carried "))
                .toList();
        assertThat(summaries).as("the summaries in:%n%s", output).hasSize(1);
        return TOTALS.matcher(summaries.getFirst())
                .results()
                .collect(Collectors.toMap(
                        totals -> totals.group(2),
                        totals -> new Carried(
                                Long.parseLong(totals.group(1)),
                                Long.parseLong(totals.group(3)),
                                Long.parseLong(totals.group(4)))));
    }

    /** Checks that one provider has carried all of a JVM's connections, and at least this many bytes each way. */
    public static void assertCarried(String output, String provider, long sent, long received) {
        Map<String, Carried> carried = carried(output);
        assertThat(carried).as(output).containsOnlyKeys(provider);
        assertThat(carried.get(provider).sent()).as("the bytes sent").isGreaterThanOrEqualTo(sent);
        assertThat(carried.get(provider).received()).as("the bytes received").isGreaterThanOrEqualTo(received);
    }
}
