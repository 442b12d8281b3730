package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import java.io.EOFException;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;

/** Runs a ping-pong, pipelined or streaming workload on one connection. It is the same code on every transport. */
final class ChannelDriver extends ChannelInboundHandlerAdapter implements LoadDriver, Runnable {
    private static final int PIPELINE_DEPTH = 32;
    private static final int BYTES_PER_TASK = 256 << 10;

    private final CompletableFuture<Long> messages = new CompletableFuture<>();
    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private final Workload workload;
    private final Channel channel;
    private final ByteBufAllocator allocator;
    private final ByteBuf content;
    private long deadlineNanos;
    private long sentNanos;
    private long sent;
    private long receivedBytes;
    private boolean streamEnding;
    private boolean streamingScheduled;

    ChannelDriver(Workload workload, Channel channel, ByteBuf content) {
        this.workload = workload;
        this.channel = channel;
        this.content = content;
        allocator = workload.nettyAllocator() ? ByteBufAllocator.DEFAULT : channel.alloc();
        channel.pipeline().addLast(this);
    }

    @Override
    public CompletableFuture<Long> start(long deadlineNanos) {
        channel.eventLoop().execute(() -> {
            this.deadlineNanos = deadlineNanos;
            sentNanos = System.nanoTime();
            if (workload.kind() == Workload.Kind.STREAM) {
                run();
            } else {
                request();
            }
        });
        return messages;
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void send() {
        int size = workload.size();
        sent++;
        channel.writeAndFlush(allocator.directBuffer(size).writeBytes(content, 0, size), channel.voidPromise());
    }

    /**
     * Streams one batch of messages and schedules the next, so that the event loop can do its other work in between. At
     * the deadline it shuts down the output. The server closes once it has read everything, which ends the round.
     */
    @Override
    public void run() {
        streamingScheduled = false;
        if (streamEnding || !channel.isWritable()) {
            return;
        }
        if (System.nanoTime() - deadlineNanos >= 0) {
            streamEnding = true;
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER)
                    .addListener(written -> ((DuplexChannel) channel).shutdownOutput());
            return;
        }
        for (int bytes = 0; bytes < BYTES_PER_TASK && channel.isWritable(); bytes += Math.max(64, workload.size())) {
            send();
        }
        scheduleStreaming();
    }

    private void scheduleStreaming() {
        if (channel.isWritable() && !streamingScheduled) {
            streamingScheduled = true;
            channel.eventLoop().execute(this);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
        if (workload.kind() == Workload.Kind.STREAM) {
            scheduleStreaming();
        }
    }

    /** Sends messages until as many await their echo as the workload allows. */
    private void request() {
        int depth = workload.kind() == Workload.Kind.PIPELINED ? PIPELINE_DEPTH : 1;
        while (sent - receivedBytes / workload.size() < depth) {
            send();
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        receivedBytes += ((ByteBuf) message).readableBytes();
        ((ByteBuf) message).release();
        boolean allBack = receivedBytes == sent * workload.size();
        if (!allBack && workload.kind() != Workload.Kind.PIPELINED) {
            return;
        }
        long nowNanos = System.nanoTime();
        roundTripNanos.recordValue(nowNanos - sentNanos);
        sentNanos = nowNanos;
        if (nowNanos - deadlineNanos < 0) {
            request();
        } else if (allBack) {
            messages.complete(sent);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        if (streamEnding) {
            messages.complete(sent);
        } else {
            messages.completeExceptionally(new EOFException("the server closed the connection"));
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        messages.completeExceptionally(cause);
    }
}
