package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A process that the application starts must inherit nothing from the transport or from libfabric. */
class ChildProcessTest {
    /** Prints the environment, the descriptors, the signals that are blocked or ignored, the cores and the limits. */
    private static final String INHERITED = "env | sort; ls /proc/self/fd; cat /proc/self/limits;"
            + " grep -E '^(SigBlk|SigIgn|Cpus_allowed|Umask):' /proc/self/status";

    /** Compares a child that is started before libfabric is loaded with one started while a connection is open. */
    public static final class BeforeAndAfter {
        public static void main(String[] args) throws Exception {
            List<String> before = outputOf(new ProcessBuilder("sh", "-c", INHERITED));
            try (Rig rig = new Rig()) {
                Recorder echoes = new Recorder();
                echoes.assertEchoes(rig.pair(echoes, new Echo()).client(), 10);

                assertThat(outputOf(new ProcessBuilder("sh", "-c", INHERITED))).isEqualTo(before);
            }
        }
    }

    /** Starts children while another thread loads libfabric. Nothing has asked Java for the environment before that. */
    public static final class DuringTheLoad {
        public static void main(String[] args) throws Exception {
            List<String> before = outputOf(new ProcessBuilder("env"));
            CompletableFuture<Void> load = CompletableFuture.runAsync(Rdma::ensureAvailability);
            do {
                assertThat(outputOf(new ProcessBuilder("env"))).containsAll(before);
            } while (!load.isDone());
            load.get();

            ProcessBuilder withJavasCopy = new ProcessBuilder("env");
            assertThat(withJavasCopy.environment()).isEqualTo(System.getenv());
            assertThat(outputOf(withJavasCopy)).containsExactlyInAnyOrderElementsOf(before);
        }
    }

    private static List<String> outputOf(ProcessBuilder command) throws IOException {
        return new String(command.start().getInputStream().readAllBytes(), UTF_8)
                .lines()
                .toList();
    }

    @Test
    void aChildInheritsWhatTheJvmStartedWithAndEachOverrideIsLoggedOnce() throws Exception {
        Map<String, String> users =
                Map.of("FI_MR_CACHE_MAX_COUNT", "1024", "FI_SHM_DISABLE_CMA", "yes", "FI_UNIVERSE_SIZE", "100");
        try (Jvm jvm = new Jvm(Jvm.command(BeforeAndAfter.class), users)) {
            assertThat(jvm.awaitExit(0).lines().filter(line -> line.contains("FI_")))
                    .singleElement()
                    .asString()
                    .contains("FI_MR_CACHE_MAX_COUNT=1024", "remote access");
        }
    }

    @Test
    void theLoadLeavesJavasCopyOfTheEnvironmentAloneAndNeverHidesAVariable() throws Exception {
        try (Jvm jvm = Jvm.start(DuringTheLoad.class)) {
            assertThat(jvm.awaitExit(0)).doesNotContain("FI_");
        }
    }

    /** Opens rxm's overlay on two threads at once, and sets a variable meanwhile as native code would. */
    public static final class Overlapping {
        @SuppressWarnings("restricted")
        public static void main(String[] args) throws Throwable {
            EnvironmentOverlay one = LibraryVariables.forRxm();
            EnvironmentOverlay other = Await.result(CompletableFuture.supplyAsync(LibraryVariables::forRxm));
            Linker linker = Linker.nativeLinker();
            linker.downcallHandle(
                            linker.defaultLookup().findOrThrow("putenv"), FunctionDescriptor.of(JAVA_INT, ADDRESS))
                    .invoke(Arena.global().allocateFrom("SET_MEANWHILE=1"));

            one.close();
            assertThat(outputOf(new ProcessBuilder("env"))).contains("FI_OFI_RXM_USE_SRX=1");
            other.close();
            assertThat(outputOf(new ProcessBuilder("env")))
                    .contains("FI_OFI_RXM_USE_SRX=0", "SET_MEANWHILE=1")
                    .doesNotContain("FI_OFI_RXM_USE_SRX=1");
        }
    }

    @Test
    void rxmEndpointsOpenSideBySideAndPutBackOnlyTheirOwnVariable() throws Exception {
        try (Jvm jvm = new Jvm(Jvm.command(Overlapping.class), Map.of("FI_OFI_RXM_USE_SRX", "0"))) {
            jvm.awaitExit(0);
        }
    }
}
