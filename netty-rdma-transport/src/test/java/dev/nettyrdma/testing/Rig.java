package dev.nettyrdma.testing;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A server and a client group on the {@link Environment}'s provider, for one test. */
public final class Rig implements AutoCloseable {
    private final List<EventLoopGroup> groups = new ArrayList<>();

    public final RdmaEventLoopGroup servers;
    public final RdmaEventLoopGroup clients;
    public final ServerBootstrap server;
    public final Bootstrap client;

    /** The two ends of a connection, and the listener that it came from. */
    public record Pair(RdmaChannel client, RdmaChannel child, Channel listener) {}

    public Rig() {
        this(1, Environment.config().build());
    }

    public Rig(int loops, RdmaConfig config) {
        this(loops, config, config);
    }

    public Rig(int loops, RdmaConfig ofServers, RdmaConfig ofClients) {
        servers = own(new RdmaEventLoopGroup(loops, ofServers));
        clients = own(new RdmaEventLoopGroup(loops, ofClients));
        server = new ServerBootstrap()
                .group(servers)
                .channel(RdmaServerChannel.class)
                .localAddress(Environment.anyPort());
        client = new Bootstrap().group(clients).channel(RdmaChannel.class);
    }

    /** Returns the group, which will be shut down when the rig is closed. */
    public <G extends EventLoopGroup> G own(G group) {
        groups.add(group);
        return group;
    }

    public static ChannelHandler each(Consumer<RdmaChannel> setUp) {
        return new ChannelInitializer<RdmaChannel>() {
            @Override
            protected void initChannel(RdmaChannel channel) {
                setUp.accept(channel);
            }
        };
    }

    public InetSocketAddress listen(ChannelHandler childHandler) throws InterruptedException {
        return (InetSocketAddress) bind(childHandler).localAddress();
    }

    public Channel bind(ChannelHandler childHandler) throws InterruptedException {
        return Await.success(server.clone().childHandler(childHandler).bind()).channel();
    }

    public RdmaChannel connect(SocketAddress address, ChannelHandler handler) throws InterruptedException {
        return (RdmaChannel)
                Await.success(client.clone().handler(handler).connect(address)).channel();
    }

    /** Connects to an echo server, checks that this many bytes come back, and returns the channel, still open. */
    public RdmaChannel assertEchoes(SocketAddress echoServer, int length) throws Exception {
        Recorder echoes = new Recorder();
        RdmaChannel channel = connect(echoServer, echoes);
        echoes.assertEchoes(channel, length);
        return channel;
    }

    /** Starts a connect that may fail, and returns its future without waiting. */
    public ChannelFuture tryConnect(SocketAddress address) {
        return client.clone().handler(new Recorder()).connect(address);
    }

    /** Connects again and again until that fails, adds the channels to a list, and returns the cause. */
    public Throwable connectUntilRefused(SocketAddress address, List<Channel> connected) throws InterruptedException {
        ChannelFuture connect = Await.done(tryConnect(address));
        while (connect.isSuccess()) {
            connected.add(connect.channel());
            connect = Await.done(tryConnect(address));
        }
        return connect.cause();
    }

    public Pair pair(ChannelHandler clientHandler, ChannelHandler childHandler) throws Exception {
        CompletableFuture<RdmaChannel> child = new CompletableFuture<>();
        Channel listener = bind(each(channel -> {
            channel.pipeline().addLast(childHandler);
            child.complete(channel);
        }));
        return new Pair(connect(listener.localAddress(), clientHandler), Await.result(child), listener);
    }

    /** Runs something on a channel's loop, within one turn, and waits for it. */
    public static void onLoop(Channel channel, Runnable action) throws InterruptedException {
        Await.success(channel.eventLoop().submit(action));
    }

    @Override
    public void close() throws InterruptedException {
        groups.forEach(group -> group.shutdownGracefully(0, 5, TimeUnit.SECONDS));
        for (EventLoopGroup group : groups) {
            Await.success(group.terminationFuture());
        }
    }
}
