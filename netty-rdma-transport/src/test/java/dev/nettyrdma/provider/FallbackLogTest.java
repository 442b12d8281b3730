package dev.nettyrdma.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a machine with no RDMA device logs. Each case needs a JVM, since a fallback is logged once in a process. */
class FallbackLogTest {
    /** Runs a server and a client with the providers in the argument. */
    public static void main(String[] args) throws Exception {
        try (Rig rig = new Rig(1, RdmaConfig.builder().providers(args[0]).build())) {
            rig.assertEchoes(rig.listen(new Echo()), 10);
            System.out.println("server's fallbacks " + rig.servers.stats().absentFallbacks());
        }
    }

    @BeforeEach
    void needsNoDevice() {
        assumeTrue(Device.all().isEmpty(), "this machine has an RDMA device");
    }

    private static List<String> warningsWith(String providers) throws Exception {
        try (Jvm jvm = Jvm.start(FallbackLogTest.class, providers)) {
            String output = jvm.awaitExit(0);
            assertThat(output).contains("server's fallbacks 1");
            return output.lines().filter(line -> line.contains("verbs")).toList();
        }
    }

    @Test
    void theDefaultListGetsOneShortLine() throws Exception {
        assertThat(warningsWith("verbs,tcp"))
                .singleElement()
                .asString()
                .endsWith(": No RDMA device, so using tcp instead of verbs");
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm,verbs,tcp", "verbs,socket"})
    void aServerThatWasToldToUseVerbsSaysWhyItCannot(String providers) throws Exception {
        assertThat(warningsWith(providers))
                .anySatisfy(line -> assertThat(line).contains("Listening on", "has no RDMA device; load its driver"));
    }
}
