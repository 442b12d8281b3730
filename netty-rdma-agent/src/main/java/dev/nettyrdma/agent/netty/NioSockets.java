package dev.nettyrdma.agent.netty;

import dev.nettyrdma.carrier.PlainSockets;
import io.netty.channel.ChannelPromise;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.IOException;
import java.net.StandardProtocolFamily;

/** NIO's channels as plain sockets. */
final class NioSockets implements PlainSockets {
    @Override
    public SocketChannel newSocket() {
        return new NioSocketChannel();
    }

    @Override
    public ServerSocketChannel newServerSocket() {
        return new NioServerSocketChannel();
    }

    @Override
    public boolean hasIpv6() {
        try {
            java.nio.channels.SocketChannel.open(StandardProtocolFamily.INET6).close();
            return true;
        } catch (UnsupportedOperationException e) {
            return false;
        } catch (IOException e) {
            return true; // The JDK has IPv6, and the process no descriptor to spare.
        }
    }

    @Override
    public boolean canUse(RecvByteBufAllocator reads) {
        return true;
    }

    @Override
    public void shutdownInput(SocketChannel socket, ChannelPromise promise) {
        socket.shutdownInput(promise);
    }
}
