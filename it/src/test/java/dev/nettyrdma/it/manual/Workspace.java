package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.tools.ToolProvider;

/** A folder outside the project, in which Maven and Gradle resolve a user's dependencies and programs run on them. */
final class Workspace {
    /** Long enough to download the dependencies on a new machine. */
    private static final Duration BUILD_PATIENCE = Duration.ofMinutes(15);

    private final Path folder;

    /** What a build tool has resolved: the jars that the compiler sees, and those that the program runs with. */
    record ClassPaths(String compile, String runtime) {}

    /** Has Maven resolve every {@link Project}, as modules of one build since that starts it least often. */
    Workspace(Path folder) throws Exception {
        this.folder = folder;
        StringBuilder modules = new StringBuilder();
        for (Project project : Project.values()) {
            Files.writeString(
                    Files.createDirectory(folder.resolve(project.name())).resolve("pom.xml"), project.pom());
            modules.append("<module>").append(project).append("</module>");
        }
        Files.writeString(
                folder.resolve("pom.xml"),
                Project.Xml.pom("all", "<packaging>pom</packaging><modules>" + modules + "</modules>"));
        build("""
                for scope in compile runtime; do
                    POM=$PWD maven --quiet org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath \\
                        -DincludeScope=$scope -Dmdep.outputFile=$scope
                done""");
    }

    ClassPaths maven(Project project) {
        return readClassPaths(folder.resolve(project.name()));
    }

    /** Has Gradle resolve a Java project with this build script. */
    ClassPaths gradle(String script) throws Exception {
        Path project = Files.createTempDirectory(folder, "gradle");
        Files.writeString(project.resolve("settings.gradle"), "");
        Files.writeString(project.resolve("build.gradle"), "plugins { id 'java' }\n" + Pages.fill(script) + """
                file('compile').text = configurations.compileClasspath.asPath
                file('runtime').text = configurations.runtimeClasspath.asPath
                """);
        build("need_gradle; \"$gradle\" --no-daemon --quiet --project-dir " + project.getFileName() + " help");
        return readClassPaths(project);
    }

    private static ClassPaths readClassPaths(Path project) {
        return new ClassPaths(Pages.read(project.resolve("compile")), Pages.read(project.resolve("runtime")));
    }

    private void build(String script) throws Exception {
        String prelude = "source \"$0/it/setup.sh\"; need_jdk; cd \"$1\"\n";
        try (Jvm tool = new Jvm(
                List.of("bash", "-euc", prelude + script, Pages.ROOT.toString(), folder.toString()), Map.of())) {
            tool.awaitExit(0, BUILD_PATIENCE);
        }
    }

    /**
     * Fills one of the programs in {@code resources/manual} with its snippets, and compiles it.
     *
     * @param otherSources files of the project that it calls
     */
    Program compile(String mainClass, ClassPaths jars, String... otherSources) throws IOException {
        String file = mainClass.substring(mainClass.lastIndexOf('.') + 1) + ".java";
        Path classes = Files.createTempDirectory(folder, "classes");
        Path source = Files.writeString(
                classes.resolve(file),
                Pages.fill(Pages.read(Pages.ROOT.resolve("it/src/test/resources/manual/" + file))));
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-cp", jars.compile(), "-d", classes.toString(), source.toString()));
        for (String other : otherSources) {
            arguments.add(Pages.ROOT.resolve(other).toString());
        }
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler().run(null, errors, errors, arguments.toArray(String[]::new));
        assertThat(status).as(errors.toString(StandardCharsets.UTF_8)).isZero();
        return new Program(mainClass, classes, jars);
    }

    /** A compiled program. Its one argument is the address on this machine that it may listen on. */
    record Program(String mainClass, Path classes, ClassPaths jars) {
        Program on(ClassPaths others) {
            return new Program(mainClass, classes, others);
        }

        /** Runs it with the README's JVM flag and these, waits for this exit status, and returns the output. */
        String run(int status, String... flags) throws Exception {
            List<String> command = command(flags);
            command.add(Environment.ADDRESS.getHostAddress());
            try (Jvm jvm = new Jvm(command, Map.of())) {
                return jvm.awaitExit(status);
            }
        }

        /** Runs it on verbs in the Soft-RoCE guest, and returns the output. */
        String runInGuest(String... flags) throws Exception {
            String script = """
                    source "$0/it/setup.sh"; need_guest; cd "$0/it"
                    ./softroce-run ./in-guest verbs sh -c 'exec "$@" "$RDMA_ADDR"' sh "$@"
                    """;
            List<String> command = new ArrayList<>(List.of("bash", "-euc", script, Pages.ROOT.toString()));
            command.addAll(command(flags));
            try (Jvm guest = new Jvm(command, Map.of())) {
                return guest.awaitExit(0, BUILD_PATIENCE);
            }
        }

        private List<String> command(String... flags) {
            List<String> command = new ArrayList<>(List.of(Jvm.JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
            command.add("--enable-native-access=ALL-UNNAMED");
            command.addAll(List.of(flags));
            command.addAll(List.of("-cp", classes + ":" + jars.runtime(), mainClass));
            return command;
        }
    }
}
