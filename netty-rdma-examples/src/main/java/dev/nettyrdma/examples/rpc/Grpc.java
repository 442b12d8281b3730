package dev.nettyrdma.examples.rpc;

import dev.nettyrdma.examples.Transport;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.net.SocketAddress;

/** All that gRPC needs to change transport: the groups and the channel type. */
public final class Grpc {
    private Grpc() {}

    public static NettyServerBuilder server(Transport transport, EventLoopGroup group, SocketAddress address) {
        return NettyServerBuilder.forAddress(address)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .channelType(transport.serverType());
    }

    public static NettyChannelBuilder client(Transport transport, EventLoopGroup group, InetSocketAddress server) {
        return NettyChannelBuilder.forAddress(server)
                .eventLoopGroup(group)
                .channelType(transport.clientType(), InetSocketAddress.class);
    }
}
