package dev.nettyrdma.examples.rpc;

import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import java.net.SocketAddress;

/** Serves a {@link Store}. The groups and the channel type are all that gRPC needs in order to change transport. */
public final class StoreServer {
    private StoreServer() {}

    /**
     * Returns the builder of a server with an empty store. For RDMA, pass an {@link dev.nettyrdma.RdmaEventLoopGroup}
     * and {@link dev.nettyrdma.RdmaServerChannel}.
     */
    public static NettyServerBuilder builder(
            EventLoopGroup group, Class<? extends ServerChannel> channelType, SocketAddress address) {
        return NettyServerBuilder.forAddress(address)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .channelType(channelType)
                .addService(new Store().service());
    }
}
