package dev.nettyrdma.it.agent;

import dev.nettyrdma.testing.Stock;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.concurrent.CompletableFuture;

/** Bootstraps whose handlers work only with Netty's own channel classes. */
final class TypedInitializers {
    private TypedInitializers() {}

    /** Returns the channel that the initializer was given, once that has connected to a plain socket. */
    static Channel connect(Stock transport, EventLoopGroup group, InetSocketAddress beside) throws Exception {
        CompletableFuture<Channel> initialized = new CompletableFuture<>();
        ChannelHandler nio = new ChannelInitializer<NioSocketChannel>() {
            @Override
            protected void initChannel(NioSocketChannel channel) {
                initialized.complete(channel);
            }
        };
        ChannelHandler epoll = new ChannelInitializer<EpollSocketChannel>() {
            @Override
            protected void initChannel(EpollSocketChannel channel) {
                initialized.complete(channel);
            }
        };
        try (ServerSocket plain = new ServerSocket(0, 1, beside.getAddress())) {
            transport
                    .client(group)
                    .handler(transport == Stock.NIO ? nio : epoll)
                    .connect(plain.getLocalSocketAddress())
                    .sync();
            plain.accept().close();
        }
        return initialized.get();
    }
}
