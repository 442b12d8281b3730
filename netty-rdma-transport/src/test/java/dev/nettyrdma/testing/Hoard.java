package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Makes file descriptors scarce, by holding all but a given number of the process's free ones. */
public final class Hoard {
    private final ArrayDeque<FileChannel> files = new ArrayDeque<>();

    public Hoard(int spare) throws IOException {
        while (catchThrowable(() -> files.push(FileChannel.open(Path.of("/dev/null")))) == null) {
            // Each test of the condition opens one more file, until that fails.
        }
        for (int i = 0; i < spare; i++) {
            files.pop().close();
        }
    }

    /** Starts a JVM with a limit on descriptors that is low enough to use up quickly. */
    public static Jvm startJvm(Map<String, String> environment, Class<?> main, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of("prlimit", "--nofile=400"));
        command.addAll(Jvm.command(main, arguments));
        return new Jvm(command, environment);
    }

    public void release() throws IOException {
        for (FileChannel file : files) {
            file.close();
        }
    }
}
