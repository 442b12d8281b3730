package dev.nettyrdma.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;

/** Runs the commands that set a rig up. */
public final class Shell {
    private Shell() {}

    /** Returns the output of a script that must succeed. */
    public static String run(String script) throws IOException, InterruptedException {
        Process process = new ProcessBuilder("bash", "-euc", "PATH=$PATH:/usr/sbin:/sbin\n" + script)
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as("%s%n%s", script, output).isZero();
        return output.strip();
    }
}
