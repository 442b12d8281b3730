package dev.nettyrdma.examples;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.EOFException;
import java.util.concurrent.CompletableFuture;

/** Works towards a result, which fails if the connection breaks or closes first. */
public abstract class ClientHandler<T> extends SimpleChannelInboundHandler<ByteBuf> {
    protected final CompletableFuture<T> result = new CompletableFuture<>();
    private final String closedMessage;

    protected ClientHandler(String closedMessage) {
        this.closedMessage = closedMessage;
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
