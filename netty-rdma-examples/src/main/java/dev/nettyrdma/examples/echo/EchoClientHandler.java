package dev.nettyrdma.examples.echo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Sends a message and collects its echo. The channel is a byte stream, like TCP, so the echo can come in pieces. */
public final class EchoClientHandler extends ByteToMessageDecoder {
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
    protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
        if (in.readableBytes() >= message.length) {
            reply.complete(in.readSlice(message.length).toString(UTF_8));
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) throws Exception {
        super.channelInactive(ctx);
        reply.completeExceptionally(new EOFException("the server closed without answering"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        reply.completeExceptionally(cause);
    }
}
