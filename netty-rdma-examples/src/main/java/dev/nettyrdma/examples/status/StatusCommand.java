package dev.nettyrdma.examples.status;

import com.google.gson.GsonBuilder;
import dev.nettyrdma.status.Snapshot;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Prints what a running JVM's MXBean shows, as tables or as JSON. */
@Command(name = "status", description = "Lists the connections of a running JVM, and what carries each.")
public final class StatusCommand implements Callable<Integer> {
    @Parameters(paramLabel = "PID", description = "The JVM's process id.", showDefaultValue = Visibility.NEVER)
    private String process = "";

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws InterruptedException {
        String id = process.strip();
        if (!id.matches("\\d{1,9}")) {
            System.err.println("status: '" + process + "' is not a process id; jps and pgrep list those");
            return 2;
        }
        Snapshot snapshot;
        try {
            snapshot = StatusReader.read(Integer.parseInt(id));
        } catch (IOException e) {
            System.err.println("status: " + e.getMessage());
            return 1;
        }
        System.out.println(
                json
                        ? new GsonBuilder()
                                .setPrettyPrinting()
                                .disableHtmlEscaping()
                                .create()
                                .toJson(snapshot)
                        : StatusText.of(snapshot));
        return 0;
    }
}
