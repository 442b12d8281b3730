package dev.nettyrdma.testing;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.ThreadFactory;

/** Netty's own transports, for tests that choose one as real programs do: from a closed list. */
public enum Stock {
    NIO,
    EPOLL;

    public EventLoopGroup newGroup() {
        return newGroup(1, new DefaultThreadFactory("loop", true));
    }

    public EventLoopGroup newGroup(int threads, ThreadFactory factory) {
        return new MultiThreadIoEventLoopGroup(
                threads, factory, this == NIO ? NioIoHandler.newFactory() : EpollIoHandler.newFactory());
    }

    public Bootstrap client(EventLoopGroup group) {
        Class<? extends SocketChannel> type = this == NIO ? NioSocketChannel.class : EpollSocketChannel.class;
        return new Bootstrap().group(group).channel(type);
    }

    public ServerBootstrap server(EventLoopGroup group) {
        return server(group, group);
    }

    public ServerBootstrap server(EventLoopGroup group, EventLoopGroup children) {
        Class<? extends ServerSocketChannel> type =
                this == NIO ? NioServerSocketChannel.class : EpollServerSocketChannel.class;
        return new ServerBootstrap().group(group, children).channel(type);
    }
}
