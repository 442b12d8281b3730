package dev.nettyrdma.examples.cli;

import dev.nettyrdma.examples.echo.EchoServerHandler;
import dev.nettyrdma.examples.pingpong.PingPongHandler;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import org.HdrHistogram.Histogram;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs the ping-pong example on each of the chosen transports in turn. */
@Command(name = "pingpong", description = "Times round trips and prints their percentiles.")
public final class PingPongCommand implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(
            names = "--transport",
            split = ",",
            defaultValue = "rdma",
            description = "One or more of ${COMPLETION-CANDIDATES}.")
    private List<Transport> transports = List.of();

    @Option(names = "--size", converter = SizeConverter.class, description = "The size of a message.")
    private int size = 64;

    @Option(names = "--count", description = "The round trips to time, after as many to warm up.")
    private int count = 50_000;

    @Override
    public Integer call() throws Exception {
        if (count < 1) {
            throw new IllegalArgumentException("--count must be 1 or more");
        }
        for (Transport transport : transports) {
            peers.run(transport, new EchoServerHandler(), (group, server) -> runClient(transport, group, server));
        }
        return 0;
    }

    private void runClient(Transport transport, EventLoopGroup group, InetSocketAddress server) throws Exception {
        PingPongHandler handler = new PingPongHandler(size, count);
        Channel channel = transport.connect(group, handler, server);
        Histogram nanos = handler.result().get();
        System.out.printf("%s: %,d round trips of %,d B, in microseconds%n", transport.describe(channel), count, size);
        System.out.println(Percentiles.inMicroseconds(nanos));
        channel.close().sync();
    }
}
