package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.it.manual.Workspace.ClassPaths;
import dev.nettyrdma.it.manual.Workspace.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Compiles and runs the manual's Java, each snippet with only the dependencies that its page names. */
@Tag("installed")
@Tag("slow")
class ProgramsTest {
    private static final String MIXED = "Netty's versions are mixed";
    private static final String REMEDY = "import io.netty:netty-bom";

    private static Workspace workspace;

    @BeforeAll
    static void resolve(@TempDir Path folder) throws Exception {
        workspace = new Workspace(folder);
    }

    private static Program compile(String mainClass, Project project) throws IOException {
        return workspace.compile(mainClass, workspace.maven(project));
    }

    private static String run(String mainClass, Project project, String... flags) throws Exception {
        String output = compile(mainClass, project).run(0, flags);
        assertThat(output).doesNotContain(MIXED);
        return output;
    }

    @Test
    void theReadmeNeedsNettyAlone() throws Exception {
        assertThat(run("Readme", Project.README)).contains("read 42");
        assertThat(workspace.maven(Project.README).runtime().split(":"))
                .allMatch(jar -> jar.contains("/io/netty/") || jar.contains("/dev/nettyrdma/"));
    }

    @Test
    void oneSidedAccess() throws Exception {
        assertThat(run("OneSided", Project.README)).contains("notice 7", "read 42");
    }

    @Test
    void theOwnerLearnsWhyExposeFailed() throws Exception {
        assertThat(run("OneSided", Project.README, "-Ddev.nettyrdma.providers=socket"))
                .contains("the owner caught java.lang.UnsupportedOperationException")
                .doesNotContain("NullPointerException");
    }

    @Test
    void datagrams() throws Exception {
        assertThat(run("Datagrams", Project.README)).contains("read 42");
    }

    @Test
    void metrics() throws Exception {
        assertThat(run("Metrics", Project.METRICS)).contains("netty.rdma.connections");
    }

    @ParameterizedTest
    @EnumSource(names = {"GRPC_FIRST", "GRPC_LAST", "OLDEST_GRPC"})
    void grpc(Project project) throws Exception {
        assertThat(run("Grpc", project)).contains("echoed true over 2 ends");
    }

    @ParameterizedTest
    @EnumSource(names = {"FLIGHT_FIRST", "FLIGHT_LAST", "FLIGHT_WITH_BOM"})
    void flight(Project project) throws Exception {
        String flags = Pages.fill("{{docs/frameworks.md#arrow-flight text 1}}");

        assertThat(run("Flight", project, flags.strip().split(" "))).contains("1048576 rows over 2 ends, 0 in place");
    }

    @Test
    void aFlightOf200MibIsNotCopiedByTheTransportOnVerbs() throws Exception {
        // With a second provider, a new JVM in the emulator could miss the 2 s that the first is given.
        String flags = Pages.fill("{{docs/frameworks.md#arrow-flight text 1}}").strip()
                + " -Xmx768m -Dbatches=25 -Ddev.nettyrdma.providers=verbs";

        String output = compile("Flight", Project.FLIGHT_WITH_BOM).runInGuest(flags.split(" "));

        System.out.println(output);
        Matcher counts = Pattern.compile("26214400 rows over 2 ends, (\\d+) in place\\s+copied (\\d+) out")
                .matcher(output);
        assertThat(counts.find()).as(output).isTrue();
        assertThat(Long.parseLong(counts.group(2))).isLessThan(Long.parseLong(counts.group(1)) / 20);
    }

    @Test
    void reactorNetty() throws Exception {
        assertThat(run("Reactor", Project.REACTOR)).contains("Hello, RDMA over 2 ends");
    }

    @Test
    void springBootServesAndCallsOnTheProvidersOfItsProperties() throws Exception {
        Program spring = compile("example.Spring", Project.SPRING);
        Files.writeString(
                spring.classes().resolve("application.properties"),
                Pages.fill("{{docs/frameworks.md#spring-boot-4 properties 1}}"));

        assertThat(spring.run(0))
                .contains("WebClient: Hello, RDMA over 2 ends", "Stock client: Hello, RDMA", "Shut down: true")
                .doesNotContain(MIXED);
    }

    @Test
    void vertx() throws Exception {
        assertThat(run("VertxHttp", Project.VERTX)).contains("Hello, RDMA over 2 ends");
    }

    @Test
    void theJavadocsExamples() throws Exception {
        assertThat(runJavadoc("dev.nettyrdma.TransportJavadoc", Project.METRICS, "transport", "Snippets"))
                .contains("stream 42", "datagram 42", "The peer wrote 8 bytes at 0", "The block starts with 42")
                .contains("of 2 connections use RDMA");
        assertThat(runJavadoc(
                        "dev.nettyrdma.reactor.ReactorJavadoc", Project.REACTOR, "reactor", "reactor/ReactorSnippets"))
                .contains("Hello, RDMA");
        assertThat(runJavadoc("dev.nettyrdma.vertx.VertxJavadoc", Project.VERTX, "vertx", "vertx/VertxSnippets"))
                .contains("Hello, RDMA");
    }

    private static String runJavadoc(String mainClass, Project project, String module, String snippets)
            throws Exception {
        String source = "netty-rdma-" + module + "/src/test/java/dev/nettyrdma/" + snippets + ".java";
        return workspace.compile(mainClass, workspace.maven(project), source).run(0);
    }

    @Test
    void gradleResolvesOneNettyBesideGrpc() throws Exception {
        String grpc = Pages.fill(Project.Xml.GRPC)
                .replaceAll("\\s|</?dependency>|<groupId>|<artifactId>|<version>", "")
                .replaceAll("(.*?)</groupId>(.*?)</artifactId>(.*?)</version>", "implementation '$1:$2:$3'\n");
        ClassPaths jars =
                workspace.gradle("{{docs/frameworks.md#nettys-version groovy 1}} dependencies {" + grpc + "}\n");

        assertThat(workspace.compile("Grpc", jars).run(0)).contains("echoed true over 2 ends");
        assertThat(jars.runtime()).contains("netty-codec-http2-4.2.21.Final.jar");
    }

    @Test
    void theBomChoosesTheVersion() throws Exception {
        assertThat(run("Readme", Project.OLDEST_NETTY)).contains("read 42");
        assertThat(workspace.maven(Project.OLDEST_NETTY).runtime().split(":"))
                .allMatch(jar -> jar.contains("/4.2.7.Final/") || jar.contains("/dev/nettyrdma/"));
    }

    @Test
    void aMixThatDoesNotLoadIsNamed() throws Exception {
        for (String program : new String[] {"Readme", "Group"}) {
            assertThat(compile(program, Project.MIXED_NETTY).run(1))
                    .contains(MIXED, "4.2.17.Final (netty-transport-native-unix-common)", "(netty-common, ", REMEDY);
        }
    }

    @Test
    void aCodecNewerThanTheCoreGetsOneWarning() throws Exception {
        assertThat(compile("Readme", Project.NEWER_CODEC).run(0))
                .containsOnlyOnce(MIXED)
                .contains("4.2.21.Final (netty-codec-base)", REMEDY, "read 42");
    }

    @Test
    void anOldNettyIsNamed() throws Exception {
        assertThat(compile("Group", Project.TOO_OLD_NETTY).run(1)).contains("Netty is too old: 4.2.6.Final", REMEDY);
        // A library that was built for 4.2 can end up in an application that is on 4.1.
        ClassPaths old = workspace.maven(Project.NETTY_4_1);
        assertThat(compile("Readme", Project.README).on(old).run(1))
                .contains("Netty is too old: 4.1.130.Final", REMEDY);
        assertThat(compile("Group", Project.README).on(old).run(1))
                .contains("NoClassDefFoundError: io/netty/channel/MultiThreadIoEventLoopGroup");
    }
}
