package dev.nettyrdma.examples.doctor;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.echo.EchoServerHandler;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Tests one provider by making a real connection over it. */
final class Probe {
    private static final int TIMEOUT_SECONDS = 10;

    private Probe() {}

    /**
     * Connects to a server and closes again, and returns the text for the report. It sends nothing, so the server may
     * be any application on this transport.
     */
    static String connect(EventLoopGroup group, String provider, InetSocketAddress server) throws InterruptedException {
        Channel channel = open(group, provider, server, new ChannelInboundHandlerAdapter());
        channel.close().await(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        return "connected from " + channel.localAddress();
    }

    /** Listens on the address, connects to itself and has a message echoed. Returns the text for the report. */
    static String selfConnect(EventLoopGroup group, String provider, InetAddress address) throws Exception {
        Channel server = Transport.RDMA
                .serverBootstrap(group)
                .option(RdmaChannelOption.PROVIDERS, provider)
                .childHandler(new EchoServerHandler())
                .bind(address, 0)
                .sync()
                .channel();
        CountDownLatch echoed = new CountDownLatch(1);
        Channel client = open(group, provider, server.localAddress(), new SimpleChannelInboundHandler<ByteBuf>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, ByteBuf echo) {
                echoed.countDown();
            }
        });
        client.writeAndFlush(client.alloc().buffer().writeByte(1));
        if (!echoed.await(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
            throw new IOException("connected, but no data came back; check the MTU and the firewall");
        }
        return "a message came back";
    }

    static Channel open(EventLoopGroup group, String provider, SocketAddress server, ChannelHandler handler)
            throws InterruptedException {
        return Transport.RDMA
                .clientBootstrap(group)
                .option(RdmaChannelOption.PROVIDERS, provider)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, TIMEOUT_SECONDS * 1000)
                .handler(handler)
                .connect(server)
                .sync()
                .channel();
    }
}
