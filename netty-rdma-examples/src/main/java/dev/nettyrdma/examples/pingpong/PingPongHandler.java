package dev.nettyrdma.examples.pingpong;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import org.HdrHistogram.Histogram;

/**
 * Times round trips to an echo server, with one message in flight. The result is their times in nanoseconds.
 *
 * <p>Each message is sent from the event loop as soon as the last has come back, so that the times include no hand-over
 * between threads.
 */
public final class PingPongHandler extends ResultHandler<Histogram> {
    private final Histogram roundTripNanos = new Histogram(3);
    private final int size;
    private final int count;

    /** The number of the round trip in flight. Those below zero warm up the JVM, and are not recorded. */
    private int round;

    private int awaitedBytes;
    private long sentNanos;

    /** Times {@code count} round trips of {@code size} bytes, after as many to warm up. */
    public PingPongHandler(int size, int count) {
        super("the server closed the connection");
        this.size = size;
        this.count = count;
        round = -count;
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
            roundTripNanos.recordValue(System.nanoTime() - sentNanos);
        }
        if (round < count) {
            ping(ctx);
        } else {
            result().complete(roundTripNanos);
        }
    }
}
