package dev.nettyrdma.carrier;

import io.netty.channel.ChannelPromise;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.unix.Socket;
import java.io.IOException;

/** Epoll's channels as plain sockets. */
public final class EpollSockets implements PlainSockets {
    @Override
    public SocketChannel newSocket() {
        return new EpollSocketChannel();
    }

    @Override
    public ServerSocketChannel newServerSocket() {
        return new EpollServerSocketChannel();
    }

    @Override
    public boolean hasIpv6() {
        return Socket.isIPv6Preferred();
    }

    @Override
    public boolean canUse(RecvByteBufAllocator reads) {
        return reads.newHandle() instanceof RecvByteBufAllocator.ExtendedHandle;
    }

    /** Goes around epoll's own method, which would take a socket with a positive {@code SO_LINGER} off its loop. */
    @Override
    public void shutdownInput(SocketChannel socket, ChannelPromise promise) {
        try {
            ((Socket) ((EpollSocketChannel) socket).fd()).shutdown(true, false);
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
            return;
        }
        promise.trySuccess();
    }
}
