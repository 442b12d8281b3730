package dev.nettyrdma.examples;

import dev.nettyrdma.examples.bench.Bench;
import dev.nettyrdma.examples.bench.MultiPing;
import dev.nettyrdma.examples.cli.AgentCommand;
import dev.nettyrdma.examples.cli.DatagramCommand;
import dev.nettyrdma.examples.cli.EchoCommand;
import dev.nettyrdma.examples.cli.PingPongCommand;
import dev.nettyrdma.examples.cli.RmaCommand;
import dev.nettyrdma.examples.cli.RpcCommand;
import dev.nettyrdma.examples.doctor.Doctor;
import dev.nettyrdma.examples.status.StatusCommand;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/**
 * The {@code netty-rdma} command, which runs one example or tool. It exits with 2 if the arguments cannot be parsed, and
 * with 1 if the run fails.
 */
@Command(
        name = "netty-rdma",
        description =
                "Examples and tools for Netty over RDMA. Each starts its own peer unless told to listen or connect.",
        mixinStandardHelpOptions = true,
        showDefaultValues = true,
        version = "netty-rdma 0.1.0-SNAPSHOT",
        scope = ScopeType.INHERIT,
        subcommands = {
            EchoCommand.class,
            PingPongCommand.class,
            RpcCommand.class,
            RmaCommand.class,
            DatagramCommand.class,
            MultiPing.class,
            Bench.class,
            Doctor.class,
            StatusCommand.class,
            AgentCommand.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // Log each record on one line; the default format takes two.
        System.getProperties().putIfAbsent("java.util.logging.SimpleFormatter.format", "%4$s: %5$s%6$s%n");
        System.exit(commandLine().execute(args));
    }

    private static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((exception, command, parsed) -> {
                    Throwable cause = exception instanceof ExecutionException ? exception.getCause() : exception;
                    command.getErr().println(command.getCommandName() + ": " + cause);
                    return 1;
                });
    }
}
