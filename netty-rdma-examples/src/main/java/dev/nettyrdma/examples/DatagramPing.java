package dev.nettyrdma.examples;

import dev.nettyrdma.RdmaDatagramChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Sends numbered datagrams, one at a time, and times their echoes. */
@Command(name = "datagram", description = "Pings with datagrams, and prints the loss and the latency.")
final class DatagramPing implements Callable<Integer> {
    /** The first ping also waits for each end to resolve the other. */
    private static final int FIRST_PATIENCE_SECONDS = 15;

    @Mixin
    private Peers peers = new Peers();

    @Option(names = "--size", converter = Size.class, description = "The size of a datagram.")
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
        Peers.Server server = (group, address) -> (InetSocketAddress)
                bootstrap(group, new Mirror()).bind(address).sync().channel().localAddress();
        peers.run(Transport.RDMA, server, this::runClient);
        return 0;
    }

    private static Bootstrap bootstrap(EventLoopGroup group, ChannelHandler handler) {
        return new Bootstrap().group(group).channel(RdmaDatagramChannel.class).handler(handler);
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        Pinger pinger = new Pinger();
        RdmaDatagramChannel channel = (RdmaDatagramChannel)
                bootstrap(group, pinger).connect(server).sync().channel();
        Histogram nanos = pinger.result.get();
        long lost = count - nanos.getTotalCount();
        System.out.printf(
                "rdma, provider %s: %,d pings of %,d B, %,d lost (%.2f%%), in microseconds%n",
                channel.provider(), count, size, lost, 100.0 * lost / count);
        System.out.println(PingPong.percentiles(nanos));
        channel.close().sync();
    }

    private static final class Mirror extends SimpleChannelInboundHandler<DatagramPacket> {
        @Override
        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
            ctx.writeAndFlush(new DatagramPacket(packet.content().retain(), packet.sender()));
        }
    }

    private final class Pinger extends SimpleChannelInboundHandler<DatagramPacket> {
        final CompletableFuture<Histogram> result = new CompletableFuture<>();
        private final Histogram nanos = new Histogram(3);
        private int number;
        private long sentNanos;

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            ping(ctx);
            ctx.executor()
                    .scheduleWithFixedDelay(
                            () -> checkLoss(ctx), 1, Math.max(1, timeoutMillis / 4), TimeUnit.MILLISECONDS);
        }

        private void ping(ChannelHandlerContext ctx) {
            sentNanos = System.nanoTime();
            ctx.writeAndFlush(
                    ctx.alloc().buffer(size).writeInt(number).writeZero(size - Integer.BYTES), ctx.voidPromise());
        }

        private void checkLoss(ChannelHandlerContext ctx) {
            long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sentNanos);
            if (number == 0 && millis > TimeUnit.SECONDS.toMillis(FIRST_PATIENCE_SECONDS)) {
                result.completeExceptionally(
                        new IOException("the first ping had no echo; the server's output may say why"));
            } else if (number > 0 && millis > timeoutMillis) {
                next(ctx);
            }
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket echo) {
            if (echo.content().readableBytes() == size && echo.content().readInt() == number) {
                if (number > 0) {
                    nanos.recordValue(System.nanoTime() - sentNanos);
                }
                next(ctx);
            }
        }

        private void next(ChannelHandlerContext ctx) {
            if (number++ < count) {
                ping(ctx);
            } else {
                result.complete(nanos);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            result.completeExceptionally(cause);
        }
    }
}
