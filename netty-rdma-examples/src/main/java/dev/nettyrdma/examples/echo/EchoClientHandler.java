package dev.nettyrdma.examples.echo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Sends a message and collects its echo. The channel is a byte stream, like TCP, so the echo can come in pieces. */
public final class EchoClientHandler extends SimpleChannelInboundHandler<ByteBuf> {
    private final ByteArrayOutputStream received = new ByteArrayOutputStream();
    private final CompletableFuture<String> reply = new CompletableFuture<>();
    private final byte[] message;

    public EchoClientHandler(String message) {
        this.message = message.getBytes(UTF_8);
    }

    /** Returns the echo, which fails if the connection breaks or closes before all of it has come. */
    public Future<String> reply() {
        return reply;
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        ctx.writeAndFlush(Unpooled.wrappedBuffer(message));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, ByteBuf piece) throws IOException {
        piece.readBytes(received, piece.readableBytes());
        if (received.size() >= message.length) {
            reply.complete(received.toString(UTF_8));
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        reply.completeExceptionally(new EOFException("the server closed without answering"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        reply.completeExceptionally(cause);
    }
}
