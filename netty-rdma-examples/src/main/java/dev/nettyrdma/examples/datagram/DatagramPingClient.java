package dev.nettyrdma.examples.datagram;

import dev.nettyrdma.RdmaDatagramChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/**
 * Pings a {@link DatagramEchoServer}, one datagram at a time, and times the echoes. Each ping starts with its number,
 * so that the late echo of a ping that was counted as lost is not taken for the echo of the next.
 */
public final class DatagramPingClient extends SimpleChannelInboundHandler<DatagramPacket> {
    /** How long ping 0 may take. It also waits for each end to resolve the other's address, so it is not timed. */
    private static final int FIRST_PING_TIMEOUT_SECONDS = 15;

    private final CompletableFuture<Histogram> result = new CompletableFuture<>();
    private final Histogram roundTripNanos = new Histogram(3);
    private final int size;
    private final int count;
    private final int timeoutMillis;
    private int pingNumber;
    private long sentNanos;

    /** Times {@code count} pings of {@code size} bytes, at least 4. One with no echo within the timeout is lost. */
    public DatagramPingClient(int size, int count, int timeoutMillis) {
        this.size = size;
        this.count = count;
        this.timeoutMillis = timeoutMillis;
    }

    /** Connects on an {@link dev.nettyrdma.RdmaEventLoopGroup}, which starts the pings. */
    public RdmaDatagramChannel connect(EventLoopGroup group, InetSocketAddress server) throws InterruptedException {
        return (RdmaDatagramChannel) new Bootstrap()
                .group(group)
                .channel(RdmaDatagramChannel.class)
                .handler(this)
                .connect(server)
                .sync()
                .channel();
    }

    /** Returns the round-trip times, in nanoseconds, of the pings that were not lost. */
    public Future<Histogram> result() {
        return result;
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        ping(ctx);
        ctx.executor()
                .scheduleWithFixedDelay(() -> checkLoss(ctx), 1, Math.max(1, timeoutMillis / 4), TimeUnit.MILLISECONDS);
    }

    private void ping(ChannelHandlerContext ctx) {
        sentNanos = System.nanoTime();
        ctx.writeAndFlush(
                ctx.alloc().buffer(size).writeInt(pingNumber).writeZero(size - Integer.BYTES), ctx.voidPromise());
    }

    private void checkLoss(ChannelHandlerContext ctx) {
        long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sentNanos);
        if (pingNumber == 0 && millis > TimeUnit.SECONDS.toMillis(FIRST_PING_TIMEOUT_SECONDS)) {
            result.completeExceptionally(
                    new IOException("the first ping had no echo; the server's output may say why"));
        } else if (pingNumber > 0 && millis > timeoutMillis) {
            pingAgainOrFinish(ctx);
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket echo) {
        if (echo.content().readableBytes() == size && echo.content().readInt() == pingNumber) {
            if (pingNumber > 0) {
                roundTripNanos.recordValue(System.nanoTime() - sentNanos);
            }
            pingAgainOrFinish(ctx);
        }
    }

    private void pingAgainOrFinish(ChannelHandlerContext ctx) {
        if (pingNumber++ < count) {
            ping(ctx);
        } else {
            result.complete(roundTripNanos);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        result.completeExceptionally(cause);
    }
}
