package dev.nettyrdma.it.agent;

import dev.nettyrdma.testing.Stock;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A plain Netty program. Its arguments are {@code NIO} or {@code EPOLL}, an address, and what to be: {@code both}, a
 * {@code server} that runs until a line comes on its input, or the client of a port.
 */
public final class EchoProgram {
    static final int LENGTH = 300_000;

    private EchoProgram() {}

    public static void main(String[] arguments) throws Exception {
        Stock transport = Stock.valueOf(arguments[0]);
        InetAddress host = InetAddress.getByName(arguments[1]);
        EventLoopGroup group = transport.newGroup();
        switch (arguments[2]) {
            case "both" ->
                echo(transport.client(group), listen(transport.server(group), host))
                        .close()
                        .sync();
            case "server" -> {
                System.out.println(
                        "port " + listen(transport.server(group), host).getPort());
                System.in.read();
            }
            default ->
                echo(transport.client(group), new InetSocketAddress(host, Integer.parseInt(arguments[2])))
                        .close()
                        .sync();
        }
        group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
    }

    static InetSocketAddress listen(ServerBootstrap server, InetAddress host) throws InterruptedException {
        return (InetSocketAddress)
                server.childHandler(new Mirror()).bind(host, 0).sync().channel().localAddress();
    }

    /** Connects, checks that {@link #LENGTH} random bytes come back, and returns the channel, still open. */
    static Channel echo(Bootstrap client, SocketAddress server) throws Exception {
        Collector echoes = new Collector(LENGTH);
        Channel channel = client.clone().handler(echoes).connect(server).sync().channel();
        channel.writeAndFlush(Unpooled.wrappedBuffer(randomBytes(LENGTH)));
        echoes.check(randomBytes(LENGTH));
        System.out.println("echoed on " + channel.getClass().getSimpleName() + " " + channel);
        return channel;
    }

    static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    @ChannelHandler.Sharable
    static final class Mirror extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ctx.writeAndFlush(message);
        }
    }

    static final class Collector extends SimpleChannelInboundHandler<ByteBuf> {
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private final CompletableFuture<byte[]> all = new CompletableFuture<>();
        private final int length;

        Collector(int length) {
            this.length = length;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf bytes) throws IOException {
            bytes.readBytes(received, bytes.readableBytes());
            if (received.size() >= length) {
                all.complete(received.toByteArray());
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            all.completeExceptionally(new IOException("closed after " + received.size() + " bytes"));
        }

        void check(byte[] expected) throws Exception {
            if (!Arrays.equals(all.get(), expected)) {
                throw new AssertionError("other bytes came back");
            }
        }
    }
}
