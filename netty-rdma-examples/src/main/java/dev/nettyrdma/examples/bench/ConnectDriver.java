package dev.nettyrdma.examples.bench;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.NetUtil;
import java.io.EOFException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.HdrHistogram.Histogram;

/**
 * Opens many connections, each of which counts once it has echoed a byte. Only so many are under way at once as fit the
 * listener's backlog, since beyond it the kernel drops a SYN and the round would time the retransmission.
 */
@ChannelHandler.Sharable
final class ConnectDriver extends SimpleChannelInboundHandler<ByteBuf> implements LoadDriver {
    private static final int WINDOW = Math.min(1000, NetUtil.SOMAXCONN);

    private final CompletableFuture<Long> opened = new CompletableFuture<>();
    private final Histogram totalNanos = LoadDriver.newHistogram();
    private final List<Channel> channels = new ArrayList<>();
    private final Bootstrap bootstrap;
    private final int connections;
    private long startNanos;
    private long echoed;

    /** Takes a bootstrap that has the server's address and a group of one loop. */
    ConnectDriver(Bootstrap bootstrap, int connections) {
        this.bootstrap = bootstrap.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
        this.connections = connections;
    }

    /** Opens all the connections, whatever the deadline. */
    @Override
    public CompletableFuture<Long> start(long deadlineNanos) {
        bootstrap.handler(this).config().group().execute(() -> {
            startNanos = System.nanoTime();
            while (channels.size() < Math.min(WINDOW, connections)) {
                connect();
            }
        });
        return opened;
    }

    /** Returns one value: the time that all the connections took. */
    @Override
    public Histogram roundTripNanos() {
        return totalNanos;
    }

    private void connect() {
        ChannelFuture connect = bootstrap.connect();
        channels.add(connect.channel());
        connect.addListener(done -> {
            if (done.isSuccess()) {
                sendByte(connect.channel());
            } else {
                opened.completeExceptionally(done.cause());
            }
        });
    }

    private static void sendByte(Channel channel) {
        channel.writeAndFlush(channel.alloc().buffer(1).writeByte(BenchServer.CLOSE), channel.voidPromise());
    }

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, ByteBuf echo) {
        if (++echoed == connections) {
            totalNanos.recordValue(System.nanoTime() - startNanos);
            opened.complete(echoed);
        } else if (channels.size() < connections) {
            connect();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        if (!opened.isDone()) {
            opened.completeExceptionally(new EOFException("the server closed a connection"));
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        opened.completeExceptionally(cause);
    }

    /**
     * Has the server close every connection. The end that closes first keeps TIME_WAIT, and on the client that would
     * use up the ports of the next round.
     */
    void closeAll(long timeoutSeconds) throws InterruptedException, TimeoutException {
        channels.forEach(ConnectDriver::sendByte);
        for (Channel channel : channels) {
            if (!channel.closeFuture().await(timeoutSeconds, TimeUnit.SECONDS)) {
                throw new TimeoutException("the server did not close " + channel);
            }
        }
    }
}
