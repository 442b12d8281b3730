package dev.nettyrdma.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A second JVM, for tests that kill or stop a peer, or that need other flags or limits. */
public final class Jvm implements AutoCloseable {
    public static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    public static final String CLASS_PATH = System.getProperty("java.class.path");

    /** Longer than for other waits, because it includes the start of a JVM, which is slow on a busy or emulated machine. */
    private static final Duration PATIENCE = Environment.PATIENCE.multipliedBy(4);

    private final Process process;
    private final List<String> lines = new CopyOnWriteArrayList<>();
    private final Thread reader;

    public Jvm(List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(environment);
        process = builder.start();
        reader = Thread.ofPlatform()
                .daemon()
                .start(() -> process.inputReader(UTF_8).lines().forEach(lines::add));
    }

    /** Returns the command that runs a main class. Leading arguments that start with a dash go to the JVM. */
    public static List<String> command(Class<?> main, String... arguments) {
        List<String> command =
                new ArrayList<>(List.of(JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", CLASS_PATH));
        command.add("--enable-native-access=ALL-UNNAMED");
        int options = 0;
        while (options < arguments.length && arguments[options].startsWith("-")) {
            command.add(arguments[options++]);
        }
        command.add(main.getName());
        command.addAll(List.of(arguments).subList(options, arguments.length));
        return command;
    }

    public static Jvm start(Class<?> main, String... arguments) throws IOException {
        return new Jvm(command(main, arguments), Map.of());
    }

    /** Waits for a line of output with this prefix, and returns the rest of it. */
    public String awaitLine(String prefix) throws Exception {
        return awaitLine(prefix, PATIENCE);
    }

    public String awaitLine(String prefix, Duration patience) throws Exception {
        Await.isTrueWithin(patience, () -> find(prefix) != null || !reader.isAlive());
        assertThat(find(prefix))
                .as("a line with '%s' in:%n%s", prefix, output())
                .isNotNull();
        return find(prefix).substring(prefix.length());
    }

    private String find(String prefix) {
        return lines.stream()
                .filter(line -> line.startsWith(prefix))
                .findFirst()
                .orElse(null);
    }

    /** Waits for this exit status, and returns the output. */
    public String awaitExit(int status) throws InterruptedException {
        return awaitExit(status, PATIENCE);
    }

    public String awaitExit(int status, Duration patience) throws InterruptedException {
        boolean ended = process.waitFor(patience);
        assertThat(ended).as("the JVM has ended, after:%n%s", output()).isTrue();
        reader.join();
        assertThat(process.exitValue())
                .as("the exit status, after:%n%s", output())
                .isEqualTo(status);
        return output();
    }

    public ProcessHandle handle() {
        return process.toHandle();
    }

    public String output() {
        return String.join("\n", lines);
    }

    /** Writes a line to its standard input. */
    public void tell(String line) throws IOException {
        process.outputWriter(UTF_8).append(line).append('\n').flush();
    }

    /** Sends a signal such as {@code STOP}, for which it also waits until that has taken effect. */
    public void signal(String name) throws Exception {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor())
                .isZero();
        if (name.equals("STOP")) {
            Await.until("every thread has stopped", this::isStopped);
        }
    }

    private boolean isStopped() throws IOException {
        try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
            for (Path thread : threads.toList()) {
                if (!Files.readString(thread.resolve("status")).contains("(stopped)")) {
                    return false;
                }
            }
            return true;
        } catch (FileSystemException e) {
            return false; // A thread has just ended.
        }
    }

    @Override
    public void close() throws InterruptedException {
        process.destroyForcibly().waitFor();
    }
}
