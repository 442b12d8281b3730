package dev.nettyrdma.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Loading libfabric, and failing to. Each case needs a JVM of its own. */
class LibraryTest {
    /**
     * Provokes the signals that the JVM handles itself, by null checks and a stack overflow, with a connection open.
     */
    public static final class Signals {
        private static volatile int[] array = {1};

        public static void main(String[] args) throws Exception {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
            Recorder echoes = new Recorder();
            Channel client = new Rig().pair(echoes, new Echo()).client();
            int nullChecks = 0;
            for (int i = 1; i <= 200_000; i++) {
                array = i % 50_000 == 0 ? null : new int[1];
                nullChecks += catchThrowable(Signals::length) instanceof NullPointerException ? 1 : 0;
            }
            Throwable overflow = catchThrowable(() -> recurse(0));
            echoes.assertEchoes(client, 10);
            System.out.println(
                    "survived " + nullChecks + " " + overflow.getClass().getSimpleName());
        }

        private static int length() {
            return array.length;
        }

        private static int recurse(int depth) {
            return depth < 0 ? 0 : recurse(depth + 1) + 1;
        }
    }

    /** Prints why the transport is unavailable, and what a connect then says. */
    public static final class Availability {
        public static void main(String[] args) throws Exception {
            System.out.println("available " + Rdma.isAvailable() + " " + Rdma.hasDevice());
            System.out.println("cause " + Rdma.unavailabilityCause());
            System.out.println("ensure " + catchThrowable(Rdma::ensureAvailability));
            try (Rig rig = new Rig()) {
                System.out.println("bind "
                        + Await.failure(rig.server.childHandler(new Echo()).bind()));
            }
            ByteBuf buffer = RdmaByteBufAllocator.DEFAULT.buffer().writeInt(7);
            System.out.println("allocated " + buffer.readInt() + " " + buffer.release());
        }
    }

    public static final class OnlyLoad {
        public static void main(String[] args) {
            Rdma.ensureAvailability();
        }
    }

    @Test
    void theJvmKeepsItsSignals() throws Exception {
        try (Jvm jvm = Jvm.start(Signals.class)) {
            assertThat(jvm.awaitLine("survived ")).isEqualTo("4 StackOverflowError");
            jvm.signal("TERM");
            assertThat(jvm.awaitExit(143)).contains("hook ran");
        }
    }

    @Test
    void withoutLibfabricTheCauseNamesThePackage(@TempDir Path directory) throws Exception {
        Files.writeString(directory.resolve("libfabric.so.1"), "Found first, and no library.");

        assertUnavailable(
                Jvm.command(Availability.class),
                Map.of("LD_LIBRARY_PATH", directory.toString()),
                "install the package libfabric1");
    }

    @Test
    void anOldLibfabricIsRefusedWithBothVersions(@TempDir Path directory) throws Exception {
        Path source =
                Files.writeString(directory.resolve("old.c"), "unsigned fi_version(void) { return 1 << 16 | 9; }");
        assertThat(new ProcessBuilder("cc", "-shared", "-fPIC", "-o", directory + "/libfabric.so.1", source.toString())
                        .start()
                        .waitFor())
                .isZero();

        assertUnavailable(
                Jvm.command(Availability.class),
                Map.of("LD_LIBRARY_PATH", directory.toString()),
                "libfabric 1.9 is too old: install 1.11");
    }

    @ParameterizedTest
    @CsvSource({"verbs, true", "rxm, true", "tcp, false"})
    void before117OnlyVerbsAndRxmAreRefused(String provider, boolean refused, @TempDir Path directory)
            throws Exception {
        // The stand-in answers fi_version, and needs a file that then becomes a link to the real library.
        Files.writeString(directory.resolve("old.c"), "unsigned fi_version(void) { return 1 << 16 | 16; }");
        String build = "cc -shared -o real.so -xc /dev/null"
                + " && cc -shared -fPIC -o libfabric.so.1 old.c -Wl,--no-as-needed $PWD/real.so"
                + " && ln -sf $(cc -print-file-name=libfabric.so.1) real.so";
        assertThat(new ProcessBuilder("sh", "-c", build)
                        .directory(directory.toFile())
                        .start()
                        .waitFor())
                .isZero();
        Map<String, String> environment = Map.of("LD_LIBRARY_PATH", directory.toString(), "RDMA_PROVIDER", provider);

        try (Jvm jvm = new Jvm(Jvm.command(refused ? Availability.class : EchoServer.class), environment)) {
            if (refused) {
                assertThat(jvm.awaitLine("bind ")).contains("1.16 is too old for " + provider, "install 1.17");
            } else {
                assertThat(jvm.awaitLine("libfabric ")).isEqualTo("1.16");
            }
        }
    }

    @Test
    void deniedNativeAccessNamesTheFlag() throws Exception {
        List<String> command = Jvm.command(Availability.class, "--illegal-native-access=deny");
        command.remove("--enable-native-access=ALL-UNNAMED");

        try (Jvm jvm = new Jvm(command, Map.of())) {
            assertThat(jvm.awaitLine("cause ")).contains("--enable-native-access=ALL-UNNAMED");
        }
    }

    @Test
    void aProviderThatIsFilteredOutSaysSo() throws Exception {
        try (Jvm jvm = new Jvm(Jvm.command(Availability.class), Map.of("FI_PROVIDER", "udp"))) {
            assertThat(jvm.awaitLine("bind ")).contains("BindException", "FI_PROVIDER=udp hides it");
        }
    }

    private static void assertUnavailable(List<String> command, Map<String, String> environment, String remedy)
            throws Exception {
        try (Jvm jvm = new Jvm(command, environment)) {
            assertThat(jvm.awaitLine("available ")).isEqualTo("false false");
            assertThat(jvm.awaitLine("cause ")).contains(remedy);
            assertThat(jvm.awaitLine("ensure ")).contains("UnsatisfiedLinkError", remedy);
            assertThat(jvm.awaitLine("bind ")).contains(remedy);
            assertThat(jvm.awaitLine("allocated ")).isEqualTo("7 true");
            jvm.awaitExit(0);
        }
    }

    /** Without the variable, libinfinipath's destructor resets the JVM's signal handlers while its threads still run. */
    @Test
    void destructorsSeeTheVariableThatKeepsThemOffTheSignals(@TempDir Path directory) throws Exception {
        Path source = Files.writeString(directory.resolve("last.c"), """
                #include <stdio.h>
                #include <stdlib.h>
                __attribute__((destructor)) static void last(void) {
                    fprintf(stderr, "at exit: %s\\n", getenv("IPATH_NO_BACKTRACE") ? "set" : "unset");
                }
                """);
        assertThat(new ProcessBuilder("cc", "-shared", "-fPIC", "-o", directory + "/last.so", source.toString())
                        .start()
                        .waitFor())
                .isZero();

        try (Jvm jvm = new Jvm(Jvm.command(OnlyLoad.class), Map.of("LD_PRELOAD", directory + "/last.so"))) {
            assertThat(jvm.awaitExit(0)).contains("at exit: set");
        }
    }
}
