package dev.nettyrdma.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;

/**
 * The jars of one version of the project: a release, or today's.
 *
 * @param name what the tests call it
 * @param moduleJars the jar of each Maven module
 * @param commandJar the jar behind {@code bin/netty-rdma}, which holds the transport and that version's Netty too
 */
record Build(String name, List<Path> moduleJars, Path commandJar) {
    /** The tests run in the {@code it} folder, both under Maven and under {@code it/run-tests}. */
    private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

    private static final String COMMAND_JAR = "netty-rdma.jar";

    /** Returns what Maven last packaged from the working tree. */
    static Build today() {
        return new Build(
                "today",
                classPath().filter(Build::isModuleJar).toList(),
                ROOT.resolve("netty-rdma-examples/target").resolve(COMMAND_JAR));
    }

    /** Returns every release, and fails if one has not been built: a skipped check would look like a kept promise. */
    static List<Build> releases() throws IOException {
        List<Build> releases = new ArrayList<>();
        for (String commit : Files.readAllLines(ROOT.resolve("it/releases.txt"))) {
            if (!commit.isEmpty()) {
                releases.add(release(commit));
            }
        }
        assertThat(releases).as("the commits in it/releases.txt").isNotEmpty();
        return releases;
    }

    private static Build release(String commit) throws IOException {
        Path folder = ROOT.resolve(".cache/releases").resolve(commit);
        assertThat(folder)
                .withFailMessage("The release %s has not been built. Run it/build-releases.", commit)
                .isDirectory();
        try (Stream<Path> files = Files.list(folder)) {
            List<Path> jars = files.filter(Build::isModuleJar).sorted().toList();
            return new Build(commit.substring(0, 7), jars, folder.resolve(COMMAND_JAR));
        }
    }

    /** Returns the jars of the other projects that today's modules and their tests depend on. */
    static List<Path> libraries() {
        return classPath()
                .filter(entry -> entry.getFileName().toString().matches("(?!netty-rdma).*\\.jar"))
                .toList();
    }

    /** Returns the jar or the folder from which this JVM has loaded a class. */
    static Path originOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }

    /**
     * Starts one of this package's programs on this build. Beside the build, its class path has only the tests' own
     * classes and AssertJ, so a class that a release lacks cannot be taken from today's jars unnoticed.
     */
    Jvm start(Class<?> main) throws IOException {
        String classPath = Stream.of(commandJar, originOf(main), originOf(Jvm.class), originOf(Assertions.class))
                .map(Path::toString)
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = new ArrayList<>(Jvm.command(main));
        command.set(command.indexOf(Jvm.CLASS_PATH), classPath);
        return new Jvm(command, Map.of());
    }

    private static Stream<Path> classPath() {
        return Arrays.stream(Jvm.CLASS_PATH.split(File.pathSeparator)).map(Path::of);
    }

    private static boolean isModuleJar(Path file) {
        return file.getFileName().toString().matches("netty-rdma-.*(?<!-tests)\\.jar");
    }

    @Override
    public String toString() {
        return name;
    }
}
