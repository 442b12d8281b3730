package dev.nettyrdma.examples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A running server or client, which is spoken to in lines as {@link Worker} describes. */
final class WorkerProcess implements AutoCloseable {
    private static final int EXIT_SECONDS = 10;

    private final String name;
    private final Process process;

    WorkerProcess(String name, List<String> command) throws IOException {
        this.name = name;
        process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    void tell(String line) throws IOException {
        Writer input = process.outputWriter(UTF_8);
        input.write(line + "\n");
        input.flush();
    }

    /** Returns the next answer, and passes on the process's other output. */
    String readAnswer() throws IOException {
        BufferedReader output = process.inputReader(UTF_8);
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(Worker.ANSWER)) {
                return line.substring(Worker.ANSWER.length());
            }
            System.err.println(name + ": " + line);
        }
        throw new IOException("the process for " + name + " ended; it has said why above");
    }

    long cpuNanos() {
        return ProcessCpu.nanos(process.pid());
    }

    /** Ends the process and waits until it has gone, so that it takes no CPU from what runs next. */
    @Override
    public void close() {
        process.destroy();
        process.onExit()
                .completeOnTimeout(process, EXIT_SECONDS, TimeUnit.SECONDS)
                .join()
                .destroyForcibly();
    }
}
