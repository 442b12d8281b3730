package dev.nettyrdma.examples.bench;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRemoteRegion;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;

/** Makes one read or write of the server's region after another, until a deadline. */
final class OneSidedDriver implements LoadDriver, ChannelFutureListener {
    private final CompletableFuture<Long> messages = new CompletableFuture<>();
    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private final Workload workload;
    private final RdmaChannel channel;
    private final RdmaRemoteRegion region;
    private final ByteBuf block;
    private long deadlineNanos;
    private long sentNanos;

    OneSidedDriver(Workload workload, RdmaChannel channel, RdmaRemoteRegion region) {
        this.workload = workload;
        this.channel = channel;
        this.region = region;
        block = channel.alloc().directBuffer(workload.size()).writeZero(workload.size());
        messages.whenComplete((count, error) -> block.release());
    }

    @Override
    public CompletableFuture<Long> start(long deadlineNanos) {
        this.deadlineNanos = deadlineNanos;
        channel.eventLoop().execute(this::access);
        return messages;
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void access() {
        sentNanos = System.nanoTime();
        ChannelFuture done = workload.kind() == Workload.Kind.REMOTE_READ
                ? channel.readRemote(region, 0, block.clear(), workload.size())
                : channel.writeRemote(region, 0, block.retain());
        done.addListener(this);
    }

    @Override
    public void operationComplete(ChannelFuture done) {
        long nowNanos = System.nanoTime();
        roundTripNanos.recordValue(nowNanos - sentNanos);
        if (!done.isSuccess()) {
            messages.completeExceptionally(done.cause());
        } else if (nowNanos - deadlineNanos < 0) {
            access();
        } else {
            messages.complete(roundTripNanos.getTotalCount());
        }
    }
}
