package dev.nettyrdma.examples.rpc;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.Iterator;

/** Makes blocking calls to a {@link Store}, as a stub that protoc had generated would. */
public final class StoreClient {
    private final ManagedChannel channel;
    private final CallOptions options;

    public StoreClient(ManagedChannel channel, CallOptions options) {
        this.channel = channel;
        this.options = options;
    }

    /**
     * Returns the builder of a gRPC channel without TLS. For RDMA, pass an {@link dev.nettyrdma.RdmaEventLoopGroup} and
     * {@link dev.nettyrdma.RdmaChannel}.
     */
    public static NettyChannelBuilder channelBuilder(
            EventLoopGroup group, Class<? extends Channel> channelType, InetSocketAddress server) {
        return NettyChannelBuilder.forAddress(server)
                .eventLoopGroup(group)
                .channelType(channelType, InetSocketAddress.class)
                .usePlaintext();
    }

    public void put(String key, String value) {
        ClientCalls.blockingUnaryCall(channel, Store.PUT, options, Entry.of(key, value));
    }

    public Entry get(String key) {
        return ClientCalls.blockingUnaryCall(channel, Store.GET, options, Entry.of(key, ""));
    }

    /** Returns the entries whose keys start with the prefix, as the server streams them. */
    public Iterator<Entry> scan(String prefix) {
        return ClientCalls.blockingServerStreamingCall(channel, Store.SCAN, options, Entry.of(prefix, ""));
    }
}
