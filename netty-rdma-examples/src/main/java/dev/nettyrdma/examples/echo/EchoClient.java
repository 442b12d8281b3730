package dev.nettyrdma.examples.echo;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import java.util.concurrent.TimeUnit;

/**
 * Sends a line to an {@link EchoServer} and prints what comes back. The arguments are the server's {@code [HOST [PORT]]}.
 * Start the JVM with {@code --enable-native-access=ALL-UNNAMED}.
 */
public final class EchoClient {
    private EchoClient() {}

    public static void main(String[] args) throws Exception {
        String host = args.length > 0 ? args[0] : "127.0.0.1";
        int port = args.length > 1 ? Integer.parseInt(args[1]) : 7471;

        // The group and the channel class are all that differs from a TCP client.
        EventLoopGroup group = new RdmaEventLoopGroup(1);
        try {
            EchoClientHandler handler = new EchoClientHandler("Hello, RDMA\n");
            Channel channel = new Bootstrap()
                    .group(group)
                    .channel(RdmaChannel.class)
                    .handler(handler)
                    .connect(host, port)
                    .sync()
                    .channel();
            System.out.print(handler.reply().get(30, TimeUnit.SECONDS));
            channel.close().sync();
        } finally {
            group.shutdownGracefully();
        }
    }
}
