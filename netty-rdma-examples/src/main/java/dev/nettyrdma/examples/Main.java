package dev.nettyrdma.examples;

import dev.nettyrdma.examples.bench.Bench;
import dev.nettyrdma.examples.bench.MultiPing;
import dev.nettyrdma.examples.doctor.Doctor;
import dev.nettyrdma.examples.rma.Rma;
import dev.nettyrdma.examples.rpc.Rpc;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** Runs one example or tool. */
@Command(
        name = "netty-rdma",
        description =
                "Examples and tools for Netty over RDMA. Each starts its own peer unless told to listen or connect.",
        mixinStandardHelpOptions = true,
        showDefaultValues = true,
        version = "netty-rdma 0.1.0-SNAPSHOT",
        scope = ScopeType.INHERIT,
        subcommands = {
            Echo.class,
            PingPong.class,
            Rpc.class,
            Rma.class,
            DatagramPing.class,
            MultiPing.class,
            Bench.class,
            Doctor.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.getProperties().putIfAbsent("java.util.logging.SimpleFormatter.format", "%4$s: %5$s%6$s%n");
        System.exit(commandLine().execute(args));
    }

    static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((exception, command, parsed) -> {
                    Throwable cause = exception instanceof ExecutionException ? exception.getCause() : exception;
                    command.getErr().println(command.getCommandName() + ": " + cause);
                    return 1;
                });
    }
}
