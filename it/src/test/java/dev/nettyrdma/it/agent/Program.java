package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A program from {@code it/programs}, which {@code it/build-programs} has built. */
record Program(String folder, String mainClass) {
    static final Path HOME = Agents.ROOT.resolve("it/programs");
    static final Program GRPC = new Program("grpc", "Grpc");

    /** The key store that {@link #GRPC} takes. */
    static final String KEYS = HOME.resolve("target/keys.p12").toString();

    /** How long one may take. Some start whole clusters. */
    static final Duration PATIENCE = Duration.ofMinutes(Environment.SLOWDOWN == 1 ? 3 : 40);

    /** Returns the class path of a folder's dependencies. */
    static String jarsOf(String folder) throws IOException {
        Path file = HOME.resolve(folder + "/target/classpath");
        assertThat(file).as("what it/build-programs makes").exists();
        return Files.readString(file);
    }

    Path classes() {
        return HOME.resolve(folder + "/target/classes");
    }

    /** Returns the command that runs it with these JVM flags and no others. */
    List<String> command(List<String> flags, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(Jvm.JAVA));
        command.addAll(flags);
        command.addAll(List.of("-cp", classes() + ":" + jarsOf(folder), "example." + mainClass));
        command.addAll(List.of(arguments));
        return command;
    }

    Jvm start(List<String> flags, String... arguments) throws IOException {
        return new Jvm(command(Agents.plus(flags, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"), arguments), Map.of());
    }

    /** Runs it to a successful end, and returns its output. */
    String run(List<String> flags, String... arguments) throws Exception {
        try (Jvm jvm = start(flags, arguments)) {
            return jvm.awaitExit(0, PATIENCE);
        }
    }

    /** Ends a server, and returns its output. */
    static String stop(Jvm server) throws Exception {
        server.tell("stop");
        return server.awaitExit(0, PATIENCE);
    }
}
