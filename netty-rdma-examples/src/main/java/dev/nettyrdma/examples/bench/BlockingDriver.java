package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.HdrHistogram.Histogram;

/** Calls as a blocking client does: a thread outside the event loop writes a request and waits on a future. */
final class BlockingDriver extends ConnectionDriver {
    /** One thread serves every round, as a thread of an application's pool would. */
    private static final Executor CALLER = Executors.newSingleThreadExecutor();

    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private volatile CompletableFuture<Boolean> reply = new CompletableFuture<>();
    private long answered;

    BlockingDriver(Workload workload, Channel channel, ByteBuf content) {
        super(workload, channel, content);
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        messages.whenComplete((count, error) -> reply.complete(false));
        CALLER.execute(this::call);
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void call() {
        long nowNanos = System.nanoTime();
        do {
            long sentNanos = nowNanos;
            reply = new CompletableFuture<>();
            send(filled(size));
            if (messages.isDone() || !reply.join()) {
                return;
            }
            nowNanos = System.nanoTime();
            roundTripNanos.recordValue(nowNanos - sentNanos);
        } while (!isOver(nowNanos));
        messages.complete(sent);
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        if (receive(message) > answered) {
            answered++;
            reply.complete(true);
        }
    }
}
