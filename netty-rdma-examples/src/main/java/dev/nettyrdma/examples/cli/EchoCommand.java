package dev.nettyrdma.examples.cli;

import dev.nettyrdma.examples.echo.EchoClientHandler;
import dev.nettyrdma.examples.echo.EchoServerHandler;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs the echo example's handlers on the chosen transport. */
@Command(name = "echo", description = "Sends a line and prints what comes back.")
public final class EchoCommand implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--transport", description = "One of ${COMPLETION-CANDIDATES}.")
    private Transport transport = Transport.RDMA;

    @Parameters(arity = "0..1", description = "What to send.")
    private String message = "Hello, RDMA";

    @Override
    public Integer call() throws Exception {
        peers.run(transport, new EchoServerHandler(), this::runClient);
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        EchoClientHandler handler = new EchoClientHandler(message + "\n");
        Channel channel = transport.connect(group, handler, server);
        String reply = handler.reply().get(30, TimeUnit.SECONDS);
        // Control characters are masked, so that a server cannot send escape sequences to the terminal.
        System.out.println(transport.describe(channel) + ": " + reply.strip().replaceAll("\\p{Cc}", "?"));
        channel.close().sync();
    }
}
