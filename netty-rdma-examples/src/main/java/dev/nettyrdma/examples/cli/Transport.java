package dev.nettyrdma.examples.cli;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.uring.IoUring;
import io.netty.channel.uring.IoUringIoHandler;
import io.netty.channel.uring.IoUringServerSocketChannel;
import io.netty.channel.uring.IoUringSocketChannel;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * The transports that {@code --transport} chooses among. They differ only in the event loop group and the two channel
 * classes, so the same handlers run on each.
 */
public enum Transport {
    RDMA(RdmaServerChannel.class, RdmaChannel.class),
    EPOLL(EpollServerSocketChannel.class, EpollSocketChannel.class),
    IO_URING(IoUringServerSocketChannel.class, IoUringSocketChannel.class),
    NIO(NioServerSocketChannel.class, NioSocketChannel.class);

    private final Class<? extends ServerChannel> serverType;
    private final Class<? extends Channel> clientType;

    Transport(Class<? extends ServerChannel> serverType, Class<? extends Channel> clientType) {
        this.serverType = serverType;
        this.clientType = clientType;
    }

    public EventLoopGroup newGroup(int threads) {
        if (this == IO_URING && !IoUring.isAvailable()) {
            throw new IllegalStateException("io_uring is not available here: " + IoUring.unavailabilityCause());
        }
        return switch (this) {
            case RDMA -> new RdmaEventLoopGroup(threads);
            case EPOLL -> new MultiThreadIoEventLoopGroup(threads, EpollIoHandler.newFactory());
            case IO_URING -> new MultiThreadIoEventLoopGroup(threads, IoUringIoHandler.newFactory());
            case NIO -> new MultiThreadIoEventLoopGroup(threads, NioIoHandler.newFactory());
        };
    }

    /**
     * Shuts a group down at the end of a command. An io_uring group is left to end with the process: Netty 4.2.21 frees
     * such a loop's eventfd buffer while the kernel may still write to it, which corrupts the C heap.
     */
    public void shutDown(EventLoopGroup group) throws InterruptedException {
        if (this != IO_URING) {
            group.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
        }
    }

    public Class<? extends ServerChannel> serverType() {
        return serverType;
    }

    public Class<? extends Channel> clientType() {
        return clientType;
    }

    public ServerBootstrap serverBootstrap(EventLoopGroup group) {
        return new ServerBootstrap().group(group).channel(serverType);
    }

    public Bootstrap clientBootstrap(EventLoopGroup group) {
        return new Bootstrap().group(group).channel(clientType);
    }

    /** Starts a server that gives every accepted channel the sharable handler, and returns the address it has bound. */
    public InetSocketAddress listen(EventLoopGroup group, ChannelHandler childHandler, SocketAddress address)
            throws InterruptedException {
        return (InetSocketAddress) serverBootstrap(group)
                .childHandler(childHandler)
                .bind(address)
                .sync()
                .channel()
                .localAddress();
    }

    /** Connects a channel with this handler, and waits until it is connected. */
    public Channel connect(EventLoopGroup group, ChannelHandler handler, SocketAddress server)
            throws InterruptedException {
        return clientBootstrap(group).handler(handler).connect(server).sync().channel();
    }

    /** Names the transport of a connected channel and, for RDMA, its provider: "rdma, provider verbs". */
    public String describe(Channel channel) {
        return channel instanceof RdmaChannel rdma ? this + ", provider " + rdma.provider() : toString();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
