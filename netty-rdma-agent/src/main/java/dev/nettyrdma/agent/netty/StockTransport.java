package dev.nettyrdma.agent.netty;

import dev.nettyrdma.carrier.EpollSockets;
import dev.nettyrdma.carrier.PlainSockets;
import dev.nettyrdma.loop.Delegate;
import dev.nettyrdma.loop.EpollDelegate;
import io.netty.channel.Channel;
import io.netty.channel.IoHandler;
import io.netty.channel.epoll.EpollIoHandler;
import org.jspecify.annotations.Nullable;

/** One of Netty's transports that the agent can build on. Its classes go by name, since a program may lack epoll's. */
enum StockTransport {
    NIO("nio.NioIoHandler", "socket.nio.NioSocketChannel", "socket.nio.NioServerSocketChannel") {
        @Override
        Delegate newDelegate(IoHandler handler) {
            if (ModuleLayer.boot().findModule("jdk.net").isEmpty()) {
                throw new UnsupportedOperationException("this runtime lacks the module jdk.net; add it");
            }
            return new NioDelegate(handler);
        }

        @Override
        PlainSockets newSockets() {
            return new NioSockets();
        }
    },
    EPOLL("epoll.EpollIoHandler", "epoll.EpollSocketChannel", "epoll.EpollServerSocketChannel") {
        @Override
        Delegate newDelegate(IoHandler handler) {
            // The cast fails here, and not on the loop, if epoll is in a class loader that Netty's own cannot see.
            return new EpollDelegate((EpollIoHandler) handler);
        }

        @Override
        PlainSockets newSockets() {
            return new EpollSockets();
        }
    };

    private final String handler;
    private final String socket;
    private final String serverSocket;

    StockTransport(String handler, String socket, String serverSocket) {
        String prefix = Channel.class.getPackageName() + ".";
        this.handler = prefix + handler;
        this.socket = prefix + socket;
        this.serverSocket = prefix + serverSocket;
    }

    abstract Delegate newDelegate(IoHandler handler);

    abstract PlainSockets newSockets();

    static @Nullable StockTransport ofHandler(IoHandler handler) {
        for (StockTransport transport : values()) {
            if (transport.handler.equals(handler.getClass().getName())) {
                return transport;
            }
        }
        return null;
    }

    /** Returns the transport whose TCP channel or server channel this is. A subclass may do anything, so it has none. */
    static @Nullable StockTransport ofChannel(Channel channel) {
        String name = channel.getClass().getName();
        for (StockTransport transport : values()) {
            if (name.equals(transport.socket) || name.equals(transport.serverSocket)) {
                return transport;
            }
        }
        return null;
    }
}
