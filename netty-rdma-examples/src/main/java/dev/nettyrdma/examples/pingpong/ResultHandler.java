package dev.nettyrdma.examples.pingpong;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.EOFException;
import java.util.concurrent.CompletableFuture;

/**
 * A client's handler whose outcome another thread waits for. The result fails if the connection breaks or closes first,
 * so that the thread does not wait for ever.
 */
public abstract class ResultHandler<T> extends SimpleChannelInboundHandler<ByteBuf> {
    private final CompletableFuture<T> result = new CompletableFuture<>();
    private final String closedMessage;

    /** Takes the message of the exception with which a close fails the result. */
    protected ResultHandler(String closedMessage) {
        this.closedMessage = closedMessage;
    }

    /** Returns the result, which the subclass completes. */
    public final CompletableFuture<T> result() {
        return result;
    }

    @Override
    public final void channelInactive(ChannelHandlerContext ctx) {
        result.completeExceptionally(new EOFException(closedMessage));
    }

    @Override
    public final void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        result.completeExceptionally(cause);
    }
}
