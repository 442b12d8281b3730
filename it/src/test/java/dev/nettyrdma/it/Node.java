package dev.nettyrdma.it;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Pattern;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.concurrent.TimeUnit;

/**
 * What runs in a container: an echo server, and a checksummed stream to each host named, reconnecting for ever. It
 * reports on its standard output, which is how the test watches it.
 */
public final class Node {
    private static final int PORT = 7471;
    private static final int MESSAGE = 100_000;

    private Node() {}

    public static void main(String[] hosts) throws InterruptedException {
        EventLoopGroup group = new RdmaEventLoopGroup(2);
        new ServerBootstrap()
                .group(group)
                .channel(RdmaServerChannel.class)
                .childHandler(new Echo())
                .bind(PORT)
                .sync();
        System.out.println("listening");
        Bootstrap client = new Bootstrap()
                .group(group)
                .channel(RdmaChannel.class)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 2000)
                .option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 8000);
        for (String host : hosts) {
            connect(client, host);
        }
    }

    private static void connect(Bootstrap client, String host) {
        client.clone()
                .handler(new Load(host))
                .connect(host, PORT)
                .channel()
                .closeFuture()
                .addListener(closed ->
                        client.config().group().schedule(() -> connect(client, host), 200, TimeUnit.MILLISECONDS));
    }

    private static final class Load extends SimpleChannelInboundHandler<ByteBuf> {
        private final String host;
        private long sent;
        private long received;
        private boolean failed;

        Load(String host) {
            this.host = host;
        }

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            System.out.println(host + " connected");
            ctx.executor().execute(() -> send(ctx));
        }

        private void send(ChannelHandlerContext ctx) {
            if (sent - received < 30L * MESSAGE) {
                ctx.writeAndFlush(Pattern.bytes(ctx.alloc(), sent, MESSAGE));
                sent += MESSAGE;
            }
            if (ctx.channel().isActive()) {
                ctx.executor().schedule(() -> send(ctx), 20, TimeUnit.MILLISECONDS);
            }
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf echo) {
            if (!Pattern.matches(echo, received)) {
                System.out.println(host + " WRONG BYTES at " + received);
            }
            if ((received + echo.readableBytes()) >> 20 > received >> 20) {
                System.out.println(host + " verified another MiB");
            }
            received += echo.readableBytes();
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            failed = true;
            System.out.println(host + " failed: " + cause.getMessage());
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            System.out.println(host + (failed ? " closed" : " WRONG END: it looked clean"));
        }
    }
}
