package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The agent reaches Netty however a program has loaded it. */
@Tag("slow")
class LoadingTest {
    private static final String PROVIDER = Environment.PROVIDER;
    private static final List<String> FLAGS = Agents.flagsFor(PROVIDER);
    private static final String[] ECHO = {"NIO", Agents.HOST, "both"};

    private static void assertBothEndsCarried(String output, int times) {
        long bytes = 2L * times * EchoProgram.LENGTH;
        assertThat(Agents.carried(output)).isEqualTo(Map.of(PROVIDER, new Agents.Carried(2L * times, bytes, bytes)));
        assertThat(Agents.linesOf(output)).hasSize(2).first().asString().startsWith("the agent is on, with ");
    }

    @Test
    void aNioProgramWithNoEpollJar() throws Exception {
        String nioOnly = Agents.jars(jar -> jar.matches(".*/netty-(common|buffer|resolver|transport)-4.*"));

        String output = Agents.run(FLAGS, nioOnly, EchoProgram.class, ECHO);

        assertBothEndsCarried(output, 1);
        assertThat(output).doesNotContain("WARNING").containsPattern("echoed on RdmaChannel \\[id: .*" + PROVIDER);
    }

    @Test
    void theFlagTwiceAndAProgramThatBringsTheLibraryToo() throws Exception {
        assertBothEndsCarried(Agents.run(Agents.plus(FLAGS, Agents.FLAG), Jvm.CLASS_PATH, EchoProgram.class, ECHO), 1);
    }

    @Test
    void isolatedClassLoadersAndARenamedJar(@TempDir Path directory) throws Exception {
        List<String> flags = new ArrayList<>(FLAGS);
        flags.set(0, "-javaagent:" + Files.copy(Agents.JAR, directory.resolve("some name.jar")));
        try (Jvm jvm = Agents.start(
                flags,
                "none",
                IsolatedCopies.class,
                "2",
                Agents.PROGRAMS + ":" + Agents.NETTY,
                EchoProgram.class.getName(),
                "NIO",
                Agents.HOST,
                "both")) {
            assertBothEndsCarried(Program.stop(jvm), 2);
        }
    }

    @Test
    void nettyOnTheModulePath() throws Exception {
        String modules = Agents.jars(jar -> jar.matches(".*/netty-(common|buffer|resolver|transport)-4.*"));

        assertBothEndsCarried(
                Agents.run(
                        Agents.plus(FLAGS, "--module-path=" + modules, "--add-modules=ALL-MODULE-PATH"),
                        "none",
                        EchoProgram.class,
                        ECHO),
                1);
    }
}
