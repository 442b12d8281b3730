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

/** The channels that Vert.x gets. Datagrams, and so DNS, use epoll on the same loops. */
record Channels(IoHandlerFactory ioHandlerFactory) implements Transport {
    @Override
    @SuppressWarnings("deprecation") // The type is Vert.x's choice.
    public DatagramChannel datagramChannel(io.netty.channel.socket.InternetProtocolFamily family) {
        return new EpollDatagramChannel(family);
    }

    @Override
    public ChannelFactory<? extends DatagramChannel> datagramChannelFactory() {
        return EpollDatagramChannel::new;
    }

    @Override
    public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
        refuse(domainSocket);
        return RdmaChannel::new;
    }

    @Override
    public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
        refuse(domainSocket);
        return RdmaServerChannel::new;
    }

    private static void refuse(boolean domainSocket) {
        if (domainSocket) {
            throw new IllegalArgumentException("RDMA has no domain sockets; use another Vert.x instance for them");
        }
    }
}
