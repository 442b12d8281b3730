package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import org.HdrHistogram.Histogram;

/** Keeps one request in flight on a connection, or 32 in the pipelined workload. */
final class RequestDriver extends ConnectionDriver {
    private static final int PIPELINE_DEPTH = 32;

    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private final int depth;
    private long sentNanos;

    RequestDriver(Workload workload, Channel channel, ByteBuf content) {
        super(workload, channel, content);
        depth = workload.kind() == Workload.Kind.PIPELINED ? PIPELINE_DEPTH : 1;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        sentNanos = System.nanoTime();
        request(0);
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void request(long answered) {
        while (sent - answered < depth) {
            send(filled(size));
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        long answered = receive(message);
        if (sent - answered == depth) {
            return;
        }
        long nowNanos = System.nanoTime();
        if (depth == 1) {
            roundTripNanos.recordValue(nowNanos - sentNanos);
            sentNanos = nowNanos;
        }
        if (!isOver(nowNanos)) {
            request(answered);
        } else if (answered == sent) {
            messages.complete(sent);
        }
    }
}
