package dev.nettyrdma.examples.cli;

import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.examples.datagram.DatagramEchoServer;
import dev.nettyrdma.examples.datagram.DatagramPingClient;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import org.HdrHistogram.Histogram;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs the datagram example. */
@Command(name = "datagram", description = "Pings with datagrams, and prints the loss and the latency.")
public final class DatagramCommand implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--size", converter = SizeConverter.class, description = "The size of a datagram.")
    private int size = 64;

    @Option(names = "--count", description = "The pings to time.")
    private int count = 20_000;

    @Option(names = "--timeout", paramLabel = "MILLIS", description = "How long to wait before a ping counts as lost.")
    private int timeoutMillis = 500;

    @Override
    public Integer call() throws Exception {
        if (count < 1 || timeoutMillis < 1 || size < Integer.BYTES) {
            throw new IllegalArgumentException("--count and --timeout must be 1 or more, and --size 4 or more");
        }
        peers.run(
                Transport.RDMA,
                (group, address) -> DatagramEchoServer.bind(group, address).localAddress(),
                this::runClient);
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        DatagramPingClient client = new DatagramPingClient(size, count, timeoutMillis);
        RdmaDatagramChannel channel = client.connect(group, server);
        Histogram nanos = client.result().get();
        long lost = count - nanos.getTotalCount();
        System.out.printf(
                "rdma, provider %s: %,d pings of %,d B, %,d lost (%.2f%%), in microseconds%n",
                channel.provider(), count, size, lost, 100.0 * lost / count);
        System.out.println(Percentiles.inMicroseconds(nanos));
        channel.close().sync();
        if (lost == count) {
            throw new IOException("every ping was lost; check the server, or raise --timeout");
        }
    }
}
