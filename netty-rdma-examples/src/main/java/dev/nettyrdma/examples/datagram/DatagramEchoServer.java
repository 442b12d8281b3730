package dev.nettyrdma.examples.datagram;

import dev.nettyrdma.RdmaDatagramChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import java.net.InetSocketAddress;

/** Sends each datagram back to its sender. */
public final class DatagramEchoServer extends SimpleChannelInboundHandler<DatagramPacket> {
    private DatagramEchoServer() {}

    /** Starts a server on an {@link dev.nettyrdma.RdmaEventLoopGroup}, and returns its channel once it is bound. */
    public static Channel bind(EventLoopGroup group, InetSocketAddress address) throws InterruptedException {
        return new Bootstrap()
                .group(group)
                .channel(RdmaDatagramChannel.class)
                .handler(new DatagramEchoServer())
                .bind(address)
                .sync()
                .channel();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
        ctx.writeAndFlush(new DatagramPacket(packet.content().retain(), packet.sender()));
    }
}
