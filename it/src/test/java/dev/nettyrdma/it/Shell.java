package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Runs the commands that set a rig up. */
public final class Shell {
    /** JUnit's time limits are off in the guest, where a command can wait in the kernel for good. */
    private static final Duration LIMIT = Duration.ofMinutes(3);

    private Shell() {}

    /** Returns the output of a script that must succeed. */
    public static String run(String script) throws IOException, InterruptedException {
        Path file = Files.createTempFile("shell", ".out");
        try {
            Process process = new ProcessBuilder("bash", "-euc", "PATH=$PATH:/usr/sbin:/sbin\n" + script)
                    .redirectErrorStream(true)
                    .redirectOutput(file.toFile())
                    .start();
            boolean ended = process.waitFor(LIMIT);
            process.destroyForcibly();
            String output = Files.readString(file);
            assertThat(ended).as("%s has ended, after:%n%s", script, output).isTrue();
            assertThat(process.exitValue()).as("%s%n%s", script, output).isZero();
            return output.strip();
        } finally {
            Files.delete(file);
        }
    }
}
