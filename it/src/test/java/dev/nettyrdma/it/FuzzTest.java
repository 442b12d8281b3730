package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.Jazzer;
import dev.nettyrdma.stream.MovesFuzzer;
import dev.nettyrdma.stream.StreamFuzzer;
import dev.nettyrdma.testing.Jvm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A short, seeded run of Jazzer. {@code -Dfuzz.runs} and {@code -Dfuzz.seed} make it a long one, or another. */
@Tag("slow")
class FuzzTest {
    @ParameterizedTest
    @ValueSource(classes = {StreamFuzzer.class, MovesFuzzer.class})
    void noHelloOrFrameBreaksTheStream(Class<?> target, @TempDir Path directory) throws Exception {
        String runs = System.getProperty("fuzz.runs", "100000");
        List<String> command =
                Jvm.command(Jazzer.class, "--sun-misc-unsafe-memory-access=allow", "-XX:+EnableDynamicAgentLoading");
        command.addAll(List.of(
                "--target_class=" + target.getName(),
                "--instrumentation_includes=dev.nettyrdma.stream.**:dev.nettyrdma.path.**",
                "--custom_hook_includes=dev.nettyrdma.stream.**",
                "--reproducer_path=" + directory,
                "-artifact_prefix=" + directory + "/",
                "-seed=" + System.getProperty("fuzz.seed", "1"),
                "-runs=" + runs,
                "-max_len=512",
                "-timeout=20"));

        try (Jvm jazzer = new Jvm(command, Map.of())) {
            String output = jazzer.awaitExit(0, Duration.ofHours(1));
            assertThat(output).contains("Instrumented dev.nettyrdma.stream.Stream", "Done " + runs + " runs");
            output.lines().filter(line -> line.contains("DONE")).forEach(System.out::println);
        }
    }
}
