package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the agent cannot help, it says why in one line, and the program runs as without it. */
@Tag("slow")
class StandDownTest {
    private static final Program ECHO = new Program("netty-4.1", "OldEcho");
    private static final String ON_NIO = "echoed 42 on NioSocketChannel";

    /** A program that has nothing to do with Netty. */
    public static final class Hello {
        public static void main(String[] arguments) {
            System.out.println("hello");
        }
    }

    private static String run(List<String> launcher, String netty, String... flags) throws Exception {
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", ECHO.classes() + ":" + netty, "example.OldEcho"));
        try (Jvm jvm = new Jvm(command, Map.of())) {
            return jvm.awaitExit(0);
        }
    }

    private static void assertOff(String output, String... reason) {
        assertThat(output).contains(ON_NIO).doesNotContain("Exception");
        assertThat(Agents.linesOf(output))
                .singleElement()
                .asString()
                .startsWith("the agent is off")
                .contains(reason);
    }

    @ParameterizedTest
    @ValueSource(strings = {"netty-4.1", "netty-4.2.5"})
    void anOlderNetty(String folder) throws Exception {
        assertOff(run(List.of(Jvm.JAVA), Program.jarsOf(folder), Agents.FLAG), "older than Netty 4.2.6", "upgrade");
    }

    @Test
    void anOlderJava() throws Exception {
        assertOff(
                run(List.of(Program.HOME.resolve("target/java8").toString()), Agents.NETTY, Agents.FLAG),
                "Java 1.8",
                "needs 25");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -Dio.netty.transport.noNative=true         | noNative is set
            -Ddev.nettyrdma.providers=infiniband       | dev.nettyrdma.providers: 'infiniband' is not one of
            -Ddev.nettyrdma.provider=verbs             | dev.nettyrdma.provider is not one of
            -Ddev.nettyrdma.rules=db.example=socket    | dev.nettyrdma.rules: 'db.example' is not an IP address
            -Ddev.nettyrdma.spinTime=soon              | dev.nettyrdma.spinTime
            -Ddev.nettyrdma.maxRegisteredMemory=plenty | dev.nettyrdma.maxRegisteredMemory
            -Ddev.nettyrdma.maxRegisteredMemory=256    | with its unit
            -Ddev.netty.rdma.providers=shm             | dev.netty.rdma.providers is not one of
            --illegal-native-access=deny               | add --enable-native-access
            """)
    void aFlagInTheWay(String flag, String reason) throws Exception {
        assertOff(run(List.of(Jvm.JAVA), Agents.NETTY, Agents.FLAG, flag), reason);
    }

    @Test
    void anArgumentAfterTheJar() throws Exception {
        assertOff(run(List.of(Jvm.JAVA), Agents.NETTY, Agents.FLAG + "=providers=shm"), "-Ddev.nettyrdma.providers=");
    }

    @Test
    void noLibfabric() throws Exception {
        List<String> hidden = List.of(
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                "mount --bind /dev/null /etc/ld.so.cache && exec env -u LD_LIBRARY_PATH \"$@\"",
                "-",
                Jvm.JAVA);
        assertOff(run(hidden, Agents.NETTY, Agents.FLAG), "libfabric.so.1 is missing", "install");
    }

    @Test
    void aJvmWithoutNettyLoadsOneClassOfOursAndSaysNothing() throws Exception {
        String output = Agents.run(List.of(Agents.FLAG, "-verbose:class"), Agents.NETTY, Hello.class);

        assertThat(output.lines().filter(line -> line.contains("netty-rdma-agent.jar") && !line.contains("opened")))
                .singleElement()
                .asString()
                .contains("dev.nettyrdma.agent.Agent ");
        assertThat(output.lines().filter(line -> !line.startsWith("["))).containsExactly("hello");
    }
}
