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

/** What the drivers of one connection share. They are the same code on every transport. */
abstract class ConnectionDriver extends ChannelInboundHandlerAdapter implements LoadDriver {
    final CompletableFuture<Long> messages = new CompletableFuture<>();
    final Channel channel;
    final int size;

    /** How many messages have been written. */
    long sent;

    private final ByteBufAllocator allocator;
    private final ByteBuf content;
    private long deadlineNanos;
    private long receivedBytes;
    private boolean outputEnded;

    /** Takes a connected channel, and the bytes with which to fill each message. */
    ConnectionDriver(Workload workload, Channel channel, ByteBuf content) {
        this.channel = channel;
        this.content = content;
        size = workload.size();
        allocator = workload.nettyAllocator() ? ByteBufAllocator.DEFAULT : channel.alloc();
    }

    @Override
    public final CompletableFuture<Long> start(long deadlineNanos) {
        this.deadlineNanos = deadlineNanos;
        channel.pipeline().addLast(this);
        return messages;
    }

    /** Begins the round. Netty calls this on the event loop, once {@link #start} has added the driver. */
    @Override
    public abstract void handlerAdded(ChannelHandlerContext ctx);

    final boolean isOver(long nowNanos) {
        return nowNanos - deadlineNanos >= 0;
    }

    final ByteBuf filled(int bytes) {
        return allocator.directBuffer(bytes).writeBytes(content, 0, bytes);
    }

    final void send(ByteBuf message) {
        sent++;
        channel.writeAndFlush(message, channel.voidPromise());
    }

    /** Counts and releases a part of the server's echo, and returns how many whole messages have come back so far. */
    final long receive(Object part) {
        ByteBuf bytes = (ByteBuf) part;
        receivedBytes += bytes.readableBytes();
        bytes.release();
        return receivedBytes / size;
    }

    /** Ends a stream. The server closes once it has read everything, and only that ends the round. */
    final void endOutput() {
        outputEnded = true;
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(written -> ((DuplexChannel) channel).shutdownOutput());
    }

    final boolean hasEndedOutput() {
        return outputEnded;
    }

    @Override
    public final void channelInactive(ChannelHandlerContext ctx) {
        if (outputEnded) {
            messages.complete(sent);
        } else {
            messages.completeExceptionally(new EOFException("the server closed the connection"));
        }
    }

    @Override
    public final void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        messages.completeExceptionally(cause);
    }
}
