package dev.nettyrdma.suite;

import dev.nettyrdma.RdmaChannel;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.AbstractSocketShutdownOutputByPeerTest;
import java.net.SocketAddress;
import java.util.List;

class RdmaSocketShutdownOutputByPeerTest extends AbstractSocketShutdownOutputByPeerTest<RdmaChannel> {
    @Override
    protected List<BootstrapFactory<ServerBootstrap>> newFactories() {
        return Suite.servers();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
        return Suite.allocators();
    }

    @Override
    protected RdmaChannel newSocket() {
        return (RdmaChannel) Suite.client()
                .handler(new ChannelInboundHandlerAdapter())
                .register()
                .syncUninterruptibly()
                .channel();
    }

    @Override
    protected void connect(RdmaChannel peer, SocketAddress address) {
        peer.connect(address).syncUninterruptibly();
    }

    @Override
    protected void write(RdmaChannel peer, int data) {
        peer.writeAndFlush(peer.alloc().buffer().writeByte(data)).syncUninterruptibly();
    }

    @Override
    protected void shutdownOutput(RdmaChannel peer) {
        peer.shutdownOutput().syncUninterruptibly();
    }

    @Override
    protected void close(RdmaChannel peer) {
        peer.close().syncUninterruptibly();
    }
}
