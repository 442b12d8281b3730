package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.DatagramPacket;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Which IP versions a bind serves under each of the host's settings, compared with epoll. The wildcards are bound in a
 * network namespace or in the guest, which no other machine can reach.
 */
class AddressFamilyTest {
    private static final List<InetAddress> LOCAL = List.of(Environment.ADDRESS, Environment.ADDRESS6);

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({
        "bindv6only=0, false, 46 46 4 6 4 46",
        "bindv6only=1, false, 46 46 4 6 4 46",
        "bindv6only=1, true, 4 refused 4 refused refused refused",
        "conf.lo.disable_ipv6=1, false, 4 refused 4 refused refused refused"
    })
    void aBindServesWhatEpollsDoes(String setting, boolean preferIpv4, String served) throws Exception {
        String[] parts = setting.split("=", -1);
        String setUp = "PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && echo " + parts[1] + " >/proc/sys/net/ipv6/"
                + parts[0].replace('.', '/') + " && exec \"$@\"";
        List<String> command = new ArrayList<>(List.of("unshare", "--map-root-user", "--net", "sh", "-c", setUp, "sh"));
        command.addAll(Jvm.command(AddressFamilyTest.class, "-Djava.net.preferIPv4Stack=" + preferIpv4));

        try (Jvm jvm =
                new Jvm(command, Map.of("RDMA_ADDR", "127.0.0.1", "RDMA_ADDR6", "::1", "RDMA_PROVIDER", "tcp"))) {
            assertThat(jvm.awaitExit(0).lines().filter(line -> line.startsWith("served by ")))
                    .containsExactly(
                            "served by epoll: " + served,
                            "served by socket: " + served,
                            "served by tcp: " + served,
                            "served by shm: " + served,
                            "served by datagrams: " + served);
        }
    }

    @Tag("guest")
    @ParameterizedTest
    @ValueSource(strings = {"0.0.0.0", "::"})
    void aWildcardServesBothVersionsOnADeviceWhereIpv6SocketsDoNot(String wildcard) throws Exception {
        Path setting = Path.of("/proc/sys/net/ipv6/bindv6only");
        Files.writeString(setting, "1");
        try (Rig rig = new Rig()) {
            assertThat(served(rig, Environment.PROVIDER, InetAddress.ofLiteral(wildcard)))
                    .isEqualTo("46");
        } finally {
            Files.writeString(setting, "0");
        }
    }

    /** Prints the IP versions that each kind of channel serves on each kind of address. */
    public static void main(String[] args) throws Exception {
        InetAddress any = InetAddress.ofLiteral("0.0.0.0");
        List<InetAddress> hosts = List.of(
                any, InetAddress.ofLiteral("::"), LOCAL.get(0), LOCAL.get(1), mapped(LOCAL.get(0)), mapped(any));
        try (Rig rig = new Rig()) {
            for (String kind : List.of("epoll", "socket", "tcp", "shm", "datagrams")) {
                List<String> served = new ArrayList<>();
                for (InetAddress host : hosts) {
                    served.add(kind.equals("datagrams") ? servedDatagrams(rig, host) : served(rig, kind, host));
                }
                System.out.println("served by " + kind + ": " + String.join(" ", served));
            }
        }
    }

    private static InetAddress mapped(InetAddress ipv4) throws Exception {
        byte[] bytes = ByteBuffer.allocate(16)
                .putLong(0)
                .putInt(0xFFFF)
                .put(ipv4.getAddress())
                .array();
        return Inet6Address.getByAddress(null, bytes, null);
    }

    private static String served(Rig rig, String provider, InetAddress host) throws Exception {
        boolean epoll = provider.equals("epoll");
        ChannelFuture bind = Await.done(new ServerBootstrap()
                .group(rig.servers)
                .channel(epoll ? EpollServerSocketChannel.class : RdmaServerChannel.class)
                .option(RdmaChannelOption.PROVIDERS, epoll ? null : provider)
                .childHandler(new Echo())
                .bind(host, 0));
        if (!bind.isSuccess()) {
            return epoll || bind.cause() instanceof BindException
                    ? "refused"
                    : bind.cause().toString();
        }
        StringBuilder versions = new StringBuilder();
        for (InetAddress target : LOCAL) {
            Recorder echoes = new Recorder();
            ChannelFuture connect = Await.done(new Bootstrap()
                    .group(rig.clients)
                    .channel(epoll ? EpollSocketChannel.class : RdmaChannel.class)
                    .option(RdmaChannelOption.PROVIDERS, epoll ? null : provider)
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 2000 * Environment.SLOWDOWN)
                    .handler(echoes)
                    .connect(target, portOf(bind.channel())));
            if (connect.isSuccess()) {
                echoes.assertEchoes(connect.channel(), 10);
                versions.append(versionOf(target));
            }
        }
        Await.success(bind.channel().close());
        return versions.toString();
    }

    private static String servedDatagrams(Rig rig, InetAddress host) throws Exception {
        Bootstrap bootstrap = new Bootstrap().group(rig.servers).channel(RdmaDatagramChannel.class);
        ChannelFuture bind = Await.done(bootstrap
                .clone()
                .handler(new SimpleChannelInboundHandler<DatagramPacket>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                        ctx.writeAndFlush(new DatagramPacket(packet.content().retain(), packet.sender()));
                    }
                })
                .bind(host, 0));
        if (!bind.isSuccess()) {
            return bind.cause() instanceof BindException
                    ? "refused"
                    : bind.cause().toString();
        }
        StringBuilder versions = new StringBuilder();
        for (InetAddress target : LOCAL) {
            CompletableFuture<Boolean> answered = new CompletableFuture<>();
            ChannelFuture connect = Await.done(bootstrap
                    .clone()
                    .handler(new SimpleChannelInboundHandler<DatagramPacket>() {
                        @Override
                        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                            answered.complete(true);
                        }

                        @Override
                        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                            answered.complete(false);
                        }
                    })
                    .connect(target, portOf(bind.channel())));
            if (connect.isSuccess()) {
                connect.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[1]));
                versions.append(Await.result(answered) ? versionOf(target) : "");
            }
        }
        return versions.toString();
    }

    private static int portOf(Channel channel) {
        return ((InetSocketAddress) channel.localAddress()).getPort();
    }

    private static String versionOf(InetAddress address) {
        return address instanceof Inet6Address ? "6" : "4";
    }
}
