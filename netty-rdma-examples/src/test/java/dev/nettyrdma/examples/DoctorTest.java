package dev.nettyrdma.examples;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.nettyrdma.testing.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The doctor's exit code says whether a program with the same settings could connect on this machine. */
class DoctorTest {
    private static final String PROVIDERS = "-Ddev.nettyrdma.providers=";

    /** Hides verbs, so that these tests also hold on a machine that has a device. */
    private static final Map<String, String> ONLY_TCP = Map.of("FI_PROVIDER", "tcp");

    private static String run(int status, Map<String, String> environment, String... arguments) throws Exception {
        try (Jvm jvm = new Jvm(Jvm.command(Main.class, arguments), environment)) {
            return jvm.awaitExit(status);
        }
    }

    @Test
    void verbsAloneFailsWithoutADevice() throws Exception {
        assertThat(run(1, ONLY_TCP, PROVIDERS + "verbs", "doctor"))
                .containsPattern("FAILED +providers: none of \\[verbs] works here");
    }

    @Test
    void socketIsTriedAndAnUnlistedProviderOnlyWarns() throws Exception {
        assertThat(run(0, Map.of("FI_PROVIDER", "udp"), PROVIDERS + "socket", "doctor"))
                .containsPattern("OK +socket on 127.0.0.1: a message came back")
                .containsPattern("WARNING +tcp: ");
    }

    @Test
    void onlySocketPassesWithoutLibfabric(@TempDir Path folder) throws Exception {
        Files.writeString(folder.resolve("libfabric.so.1"), "");
        Map<String, String> broken = Map.of("LD_LIBRARY_PATH", folder.toString());

        assertThat(run(0, broken, PROVIDERS + "socket", "doctor")).containsPattern("WARNING +library: cannot load");
        assertThat(run(1, broken, PROVIDERS + "verbs,socket", "doctor"))
                .containsPattern("FAILED +library: cannot load");
    }

    @Test
    void aBadSettingIsAFailedCheckEvenForScripts() throws Exception {
        for (String setting : new String[] {PROVIDERS + "roce", "-Ddev.nettyrdma.maxRegisteredMemory=lots"}) {
            String report = run(1, Map.of(), setting, "doctor", "--json");

            assertThat(JsonParser.parseString(report).getAsJsonObject().get("checks"))
                    .asString()
                    .contains("\"settings\",\"status\":\"FAILED\"", setting.substring(2, setting.indexOf('=')));
        }
    }
}
