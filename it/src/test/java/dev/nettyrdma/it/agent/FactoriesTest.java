package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.Stock;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.ServerChannel;
import io.netty.channel.pool.AbstractChannelPoolHandler;
import io.netty.channel.pool.FixedChannelPool;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.AttributeKey;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Programs that make, bind or connect their channels in unusual ways work as they do on stock NIO. */
@Tag("slow")
class FactoriesTest {
    private static final InetAddress HOST = Environment.ADDRESS;

    /** Prints a line for each case. Each that reaches the plain server must work whatever the agent makes of it. */
    public static final class Cases {
        private static final EventLoopGroup GROUP = Stock.NIO.newGroup();

        public static void main(String[] arguments) throws Exception {
            try (ServerSocket plain = new ServerSocket(0, 50, HOST)) {
                Bootstrap client = new Bootstrap()
                        .group(GROUP)
                        .handler(new EchoProgram.Mirror())
                        .remoteAddress(plain.getLocalSocketAddress());
                show(
                        "short timeout",
                        client.clone()
                                .channel(NioSocketChannel.class)
                                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 600));
                show(
                        "attribute",
                        made(
                                client,
                                channel -> channel.attr(AttributeKey.valueOf("key"))
                                        .set(1)));
                show("listener", made(client, channel -> channel.closeFuture().addListener(closed -> {})));
                Channel fixed = show(
                        "reads",
                        made(
                                client,
                                channel -> channel.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(7))));
                System.out.println("guess "
                        + fixed.config().getRecvByteBufAllocator().newHandle().guess());
                System.out.println("pool "
                        + new FixedChannelPool(client.clone().channel(NioSocketChannel.class), new Casting(), 1)
                                .acquire()
                                .get()
                                .getClass()
                                .getSimpleName());
                try (ServerSocketChannel sharer = ServerSocketChannel.open()) {
                    sharer.setOption(StandardSocketOptions.SO_REUSEPORT, true).bind(new InetSocketAddress(HOST, 0));
                    show(
                            "shared port",
                            client.clone()
                                    .channel(NioSocketChannel.class)
                                    .option(NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT), true)
                                    .localAddress(sharer.getLocalAddress()));
                }
                serveIpv4Alone();
                Runtime.getRuntime().halt(0);
            }
        }

        private static Bootstrap made(Bootstrap client, Consumer<Channel> change) {
            io.netty.channel.ChannelFactory<Channel> factory = () -> {
                Channel channel = new NioSocketChannel();
                change.accept(channel);
                return channel;
            };
            return client.clone().channelFactory(factory);
        }

        private static Channel show(String name, Bootstrap client) throws InterruptedException {
            Channel channel = client.connect().sync().channel();
            System.out.println(name + " " + channel.getClass().getSimpleName());
            return channel;
        }

        private static void serveIpv4Alone() throws Exception {
            io.netty.channel.ChannelFactory<ServerChannel> factory =
                    () -> new NioServerSocketChannel(SelectorProvider.provider(), SocketProtocolFamily.INET);
            int port = EchoProgram.listen(
                            new ServerBootstrap().group(GROUP).channelFactory(factory),
                            InetAddress.ofLiteral("0.0.0.0"))
                    .getPort();
            for (String host : List.of("127.0.0.1", "::1")) {
                System.out.println(host + " "
                        + Stock.NIO
                                .client(GROUP)
                                .handler(new EchoProgram.Mirror())
                                .connect(InetAddress.ofLiteral(host), port)
                                .await()
                                .isSuccess());
            }
        }
    }

    private static final class Casting extends AbstractChannelPoolHandler {
        @Override
        public void channelCreated(Channel channel) {
            ((NioSocketChannel) channel).config().setTcpNoDelay(true);
        }
    }

    /** It runs in a network namespace of its own, since one case binds a wildcard. */
    @Test
    void nothingThatTheProgramDidIsLost() throws Exception {
        List<String> command = new ArrayList<>(List.of(
                "unshare",
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                "PATH=$PATH:/sbin; ip link set lo up && exec \"$@\"",
                "-",
                Jvm.JAVA));
        command.addAll(Agents.plus(
                Agents.flagsFor("shm"), "-cp", Agents.PROGRAMS + ":" + Agents.NETTY, Cases.class.getName()));
        try (Jvm jvm = new Jvm(command, Map.of())) {
            assertThat(jvm.awaitExit(0).lines())
                    .contains(
                            "short timeout RdmaChannel",
                            "attribute NioSocketChannel",
                            "listener NioSocketChannel",
                            "reads RdmaChannel",
                            "guess 7",
                            "pool NioSocketChannel",
                            "shared port RdmaChannel",
                            "127.0.0.1 true",
                            "::1 false");
        }
    }

    /** Binds the port that is its argument. */
    public static final class FixedPort {
        public static void main(String[] arguments) throws InterruptedException {
            Stock.NIO
                    .server(Stock.NIO.newGroup())
                    .childHandler(new EchoProgram.Mirror())
                    .bind(HOST, Integer.parseInt(arguments[0]))
                    .sync();
            System.out.println("bound");
        }
    }

    @Test
    @Tag("guest")
    void aServerBindsAlthoughItsPortIsTakenOnVerbs() throws Exception {
        try (Rig holder = new Rig()) {
            String port = String.valueOf(holder.listen(new Echo()).getPort());

            assertThat(Agents.run(List.of(Agents.FLAG), Agents.NETTY, FixedPort.class, port)
                            .lines())
                    .contains("bound");
        }
    }
}
