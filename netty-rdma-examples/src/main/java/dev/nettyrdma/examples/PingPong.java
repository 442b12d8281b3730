package dev.nettyrdma.examples;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import org.HdrHistogram.Histogram;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Times round trips, one at a time. */
@Command(name = "pingpong", description = "Times round trips and prints their percentiles.")
final class PingPong implements Callable<Integer> {
    @Mixin
    private Peers peers = new Peers();

    @Option(
            names = "--transport",
            split = ",",
            defaultValue = "rdma",
            description = "One or more of ${COMPLETION-CANDIDATES}.")
    private List<Transport> transports = List.of();

    @Option(names = "--size", converter = Size.class, description = "The size of a message.")
    private int size = 64;

    @Option(names = "--count", description = "The round trips to time, after as many to warm up.")
    private int count = 50_000;

    @Override
    public Integer call() throws Exception {
        if (count < 1) {
            throw new IllegalArgumentException("--count must be 1 or more");
        }
        for (Transport transport : transports) {
            peers.run(transport, new EchoHandler(), (group, server) -> runClient(transport, group, server));
        }
        return 0;
    }

    private void runClient(Transport transport, EventLoopGroup group, InetSocketAddress server) throws Exception {
        Pinger pinger = new Pinger();
        Channel channel =
                transport.client(group).handler(pinger).connect(server).sync().channel();
        Histogram nanos = pinger.result.get();
        System.out.printf("%s: %,d round trips of %,d B, in microseconds%n", transport.describe(channel), count, size);
        System.out.println(percentiles(nanos));
        channel.close().sync();
    }

    static String percentiles(Histogram nanos) {
        StringBuilder line = new StringBuilder();
        for (String percentile : List.of("50", "90", "99", "99.9")) {
            line.append("  p%s %.1f"
                    .formatted(percentile, nanos.getValueAtPercentile(Double.parseDouble(percentile)) / 1e3));
        }
        return line + "  max %.1f".formatted(nanos.getMaxValue() / 1e3);
    }

    private final class Pinger extends ClientHandler<Histogram> {
        private final Histogram nanos = new Histogram(3);
        private int round = -count;
        private int awaitedBytes;
        private long sentNanos;

        Pinger() {
            super("the server closed the connection");
        }

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            ping(ctx);
        }

        private void ping(ChannelHandlerContext ctx) {
            awaitedBytes = size;
            ByteBuf message = ctx.alloc().buffer(size).writeZero(size);
            sentNanos = System.nanoTime();
            ctx.writeAndFlush(message, ctx.voidPromise());
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf part) {
            awaitedBytes -= part.readableBytes();
            if (awaitedBytes > 0) {
                return;
            }
            if (round++ >= 0) {
                nanos.recordValue(System.nanoTime() - sentNanos);
            }
            if (round < count) {
                ping(ctx);
            } else {
                result.complete(nanos);
            }
        }
    }
}
