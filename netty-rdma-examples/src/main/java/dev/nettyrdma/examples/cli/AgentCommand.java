package dev.nettyrdma.examples.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** Describes {@code bin/netty-rdma agent} in the help. The script does the work itself, since it must build the agent's jar. */
@Command(
        name = "agent",
        description =
                "Prints the JVM flag that puts an unmodified program on this transport: java $(bin/netty-rdma agent) -jar app.jar")
public final class AgentCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        System.err.println(
                "agent: run it as bin/netty-rdma agent, or pass the JVM -javaagent: with the path of netty-rdma-agent.jar");
        return 2;
    }
}
