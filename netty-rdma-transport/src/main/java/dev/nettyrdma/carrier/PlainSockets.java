package dev.nettyrdma.carrier;

import io.netty.channel.ChannelPromise;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;

/** The kind of Netty channel that serves as a loop's plain sockets. It must suit the handler that the loop sleeps in. */
public interface PlainSockets {
    SocketChannel newSocket();

    ServerSocketChannel newServerSocket();

    /** Tells whether these sockets can have IPv6 addresses. If so, a wildcard serves both IP versions. */
    boolean hasIpv6();

    /** Tells whether these sockets can read with an allocator of the application's. */
    boolean canUse(RecvByteBufAllocator reads);

    /** Ends a socket's input, and leaves it registered. This is called on its loop. */
    void shutdownInput(SocketChannel socket, ChannelPromise promise);
}
