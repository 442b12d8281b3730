package dev.nettyrdma.suite;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.SocketChannel;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.AbstractSocketShutdownOutputByPeerTest;
import java.net.SocketAddress;
import java.util.List;

class RdmaSocketShutdownOutputByPeerTest extends AbstractSocketShutdownOutputByPeerTest<SocketChannel> {
    @Override
    protected List<BootstrapFactory<ServerBootstrap>> newFactories() {
        return Suite.servers();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
        return Suite.allocators();
    }

    @Override
    protected SocketChannel newSocket() {
        return (SocketChannel) Suite.client()
                .handler(new ChannelInboundHandlerAdapter())
                .register()
                .syncUninterruptibly()
                .channel();
    }

    @Override
    protected void connect(SocketChannel peer, SocketAddress address) {
        peer.connect(address).syncUninterruptibly();
    }

    @Override
    protected void write(SocketChannel peer, int data) {
        peer.writeAndFlush(peer.alloc().buffer().writeByte(data)).syncUninterruptibly();
    }

    @Override
    protected void shutdownOutput(SocketChannel peer) {
        peer.shutdownOutput().syncUninterruptibly();
    }

    @Override
    protected void close(SocketChannel peer) {
        peer.close().syncUninterruptibly();
    }
}
