package dev.nettyrdma.it.agent;

import com.google.gson.Gson;
import dev.nettyrdma.examples.Main;
import dev.nettyrdma.status.Snapshot;
import dev.nettyrdma.testing.Jvm;
import java.util.List;
import java.util.Map;

/** Runs {@code netty-rdma status}. */
public final class Status {
    private Status() {}

    /** Returns the output of the command, which must end with this status. */
    public static String run(int exitStatus, String... arguments) throws Exception {
        List<String> command = Jvm.command(Main.class, "status");
        command.addAll(List.of(arguments));
        try (Jvm jvm = new Jvm(command, Map.of())) {
            return jvm.awaitExit(exitStatus);
        }
    }

    public static Snapshot of(long processId) throws Exception {
        return new Gson().fromJson(run(0, String.valueOf(processId), "--json"), Snapshot.class);
    }
}
