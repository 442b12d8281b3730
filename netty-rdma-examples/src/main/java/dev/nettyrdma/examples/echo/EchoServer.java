package dev.nettyrdma.examples.echo;

import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;

/**
 * Sends back whatever its clients send. The arguments are {@code [HOST [PORT]]}. Start the JVM with
 * {@code --enable-native-access=ALL-UNNAMED}.
 *
 * <p>RDMA cannot use a loopback address, so on the default host this runs on libfabric's {@code tcp} provider. Give the
 * address of an RDMA interface to use the adapter.
 */
public final class EchoServer {
    private EchoServer() {}

    public static void main(String[] args) throws InterruptedException {
        String host = args.length > 0 ? args[0] : "127.0.0.1";
        int port = args.length > 1 ? Integer.parseInt(args[1]) : 7471;

        // The group and the channel class are all that differs from a TCP server.
        EventLoopGroup group = new RdmaEventLoopGroup();
        try {
            Channel listener = new ServerBootstrap()
                    .group(group)
                    .channel(RdmaServerChannel.class)
                    .childHandler(new EchoServerHandler())
                    .bind(host, port)
                    .sync()
                    .channel();
            System.out.println("Listening on " + listener.localAddress());
            listener.closeFuture().sync();
        } finally {
            group.shutdownGracefully();
        }
    }
}
