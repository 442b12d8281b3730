package dev.nettyrdma.vertx;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.socket.DatagramChannel;
import io.vertx.core.spi.transport.Transport;

/**
 * The side of {@link RdmaTransport} that Vert.x calls to make its event loops and channels. Connections use RDMA.
 * Datagram channels, and so DNS queries, use epoll on the same loops, because their peers are ordinary UDP sockets.
 */
record RdmaTransportSpi(IoHandlerFactory ioHandlerFactory) implements Transport {
    @Override
    @SuppressWarnings("deprecation") // Vert.x's interface declares the deprecated parameter type.
    public DatagramChannel datagramChannel(io.netty.channel.socket.InternetProtocolFamily family) {
        return new EpollDatagramChannel(family);
    }

    @Override
    public ChannelFactory<? extends DatagramChannel> datagramChannelFactory() {
        return EpollDatagramChannel::new;
    }

    @Override
    public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
        refuseDomainSocket(domainSocket);
        return RdmaChannel::new;
    }

    @Override
    public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
        refuseDomainSocket(domainSocket);
        return RdmaServerChannel::new;
    }

    private static void refuseDomainSocket(boolean domainSocket) {
        if (domainSocket) {
            throw new IllegalArgumentException("RDMA has no domain sockets; use another Vert.x instance for them");
        }
    }
}
