package dev.nettyrdma.suite;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.connect.Rehearsal;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Stock;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.testsuite.transport.TestsuitePermutation;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadFactory;

/** The groups, bootstraps and allocators with which Netty's own tests run on this transport. */
final class Suite {
    /** The transport that {@code RDMA_STOCK} names. The tests then ask for that, and get ours only from the agent. */
    private static final Stock STOCK =
            Optional.ofNullable(System.getenv("RDMA_STOCK")).map(Stock::valueOf).orElse(null);

    private static final boolean FORCES_MOVES = System.getenv("RDMA_FORCE_MOVES") != null;

    static {
        if (FORCES_MOVES) {
            Rehearsal.open(); // It stays open, and must be before the first connection.
        }
    }

    // Some tests block a loop, so the two ends never share one.
    private static final EventLoopGroup BOSS = group("boss", 1);
    private static final EventLoopGroup SERVERS = group("server", 2);
    static final EventLoopGroup CLIENTS = group("client", 2);

    private Suite() {}

    private static EventLoopGroup group(String name, int threads) {
        ThreadFactory factory = new DefaultThreadFactory("suite-" + name, true);
        return STOCK != null
                ? STOCK.newGroup(threads, factory)
                : new RdmaEventLoopGroup(threads, factory, Environment.config().build());
    }

    /**
     * Returns our allocator and Netty's default one. With {@code RDMA_ALL_ALLOCATORS} set, it returns ours and all
     * those that Netty itself tests with.
     */
    static List<ByteBufAllocator> allocators() {
        if (STOCK != null) {
            return List.of(ByteBufAllocator.DEFAULT);
        }
        List<ByteBufAllocator> allocators = new ArrayList<>(List.of(RdmaByteBufAllocator.DEFAULT));
        allocators.addAll(
                System.getenv("RDMA_ALL_ALLOCATORS") != null
                        ? TestsuitePermutation.allocator()
                        : List.of(ByteBufAllocator.DEFAULT));
        return allocators;
    }

    static List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> pairs() {
        return List.of(new BootstrapComboFactory<>() {
            @Override
            public ServerBootstrap newServerInstance() {
                return server();
            }

            @Override
            public Bootstrap newClientInstance() {
                return client();
            }
        });
    }

    static List<BootstrapFactory<ServerBootstrap>> servers() {
        return List.of(Suite::server);
    }

    static List<BootstrapFactory<Bootstrap>> clients() {
        return List.of(Suite::client);
    }

    /** Returns clients on the socket provider, for the tests whose peer is a {@code java.net} socket. */
    static List<BootstrapFactory<Bootstrap>> socketClients() {
        return List.of(() -> STOCK != null ? client() : client().option(RdmaChannelOption.PROVIDERS, "socket"));
    }

    static List<BootstrapFactory<ServerBootstrap>> socketServers() {
        return List.of(() -> STOCK != null
                ? server()
                : new ServerBootstrap()
                        .group(BOSS, SERVERS)
                        .channel(RdmaServerChannel.class)
                        .option(RdmaChannelOption.PROVIDERS, "socket"));
    }

    static Bootstrap client() {
        if (FORCES_MOVES) {
            io.netty.channel.ChannelFactory<Channel> factory = ForcedMoves::newClient;
            return new Bootstrap().group(CLIENTS).channelFactory(factory);
        }
        return STOCK != null
                ? STOCK.client(CLIENTS)
                : new Bootstrap().group(CLIENTS).channel(RdmaChannel.class);
    }

    private static ServerBootstrap server() {
        if (STOCK != null) {
            return STOCK.server(BOSS, SERVERS);
        }
        io.netty.channel.ChannelFactory<ServerChannel> factory = Suite::newServerChannel;
        return new ServerBootstrap().group(BOSS, SERVERS).channelFactory(factory);
    }

    /**
     * Returns a channel that binds the address under test. Netty's tests ask for loopback, which verbs cannot serve.
     */
    private static ServerChannel newServerChannel() {
        ServerChannel channel = new RdmaServerChannel();
        channel.pipeline().addLast(new ChannelOutboundHandlerAdapter() {
            @Override
            public void bind(ChannelHandlerContext ctx, SocketAddress address, ChannelPromise promise) {
                ctx.bind(new InetSocketAddress(Environment.ADDRESS, ((InetSocketAddress) address).getPort()), promise);
            }
        });
        return channel;
    }
}
