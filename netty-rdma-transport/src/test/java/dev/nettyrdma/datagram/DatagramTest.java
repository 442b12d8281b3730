package dev.nettyrdma.datagram;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.nio.channels.NotYetConnectedException;
import java.nio.channels.UnresolvedAddressException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Datagram channels. They use verbs, with no fallback, if that is the provider under test, and udp otherwise. */
class DatagramTest {
    private static final boolean VERBS = Environment.PROVIDER.equals("verbs");

    @AutoClose
    private final Rig rig = new Rig();

    /** The handler of one datagram channel. It records the datagrams and errors that it gets. */
    private static class End extends SimpleChannelInboundHandler<DatagramPacket> {
        final List<String> texts = new CopyOnWriteArrayList<>();
        final List<InetSocketAddress> senders = new CopyOnWriteArrayList<>();
        final List<Throwable> errors = new CopyOnWriteArrayList<>();
        RdmaDatagramChannel channel;

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
            senders.add(packet.sender());
            texts.add(packet.content().toString(UTF_8));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            errors.add(cause);
        }

        ChannelFuture send(String text, InetSocketAddress to) {
            return channel.writeAndFlush(new DatagramPacket(Unpooled.copiedBuffer(text, UTF_8), to));
        }

        void await(String... expected) throws Exception {
            Await.until(expected.length + " datagrams have come", () -> texts.size() >= expected.length);
            assertThat(texts).containsExactly(expected);
        }

        InetSocketAddress address() {
            return channel.localAddress();
        }
    }

    private static final class EchoingEnd extends End {
        @Override
        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
            super.channelRead0(ctx, packet);
            ctx.writeAndFlush(new DatagramPacket(packet.content().retain(), packet.sender()));
        }
    }

    /** Runs a datagram echo server in another JVM. The argument is the port. */
    public static void main(String[] args) throws Exception {
        End end = bind(
                new EchoingEnd(),
                bootstrap(new Rig().servers),
                new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0])));
        System.out.println("port " + end.address().getPort());
    }

    private static Bootstrap bootstrap(EventLoopGroup group) {
        return new Bootstrap().group(group).channel(RdmaDatagramChannel.class);
    }

    private static End bind(End end, Bootstrap bootstrap, InetSocketAddress address) throws Exception {
        end.channel = (RdmaDatagramChannel)
                Await.success(bootstrap.handler(end).bind(address)).channel();
        return end;
    }

    private End client() throws Exception {
        return bind(new End(), bootstrap(rig.clients), Environment.anyPort());
    }

    private End server(End end) throws Exception {
        return bind(end, bootstrap(rig.servers), Environment.anyPort());
    }

    private InetSocketAddress freeAddress() throws Exception {
        End gone = client();
        Await.success(gone.channel.close());
        return gone.address();
    }

    @ParameterizedTest
    @ValueSource(strings = {"IPv4", "IPv6", "wildcard"})
    void aReplyToTheSenderComesBack(String kind) throws Exception {
        InetAddress host = kind.equals("IPv6") ? Environment.ADDRESS6 : Environment.ADDRESS;
        InetSocketAddress local = kind.equals("wildcard") ? new InetSocketAddress(0) : new InetSocketAddress(host, 0);
        End server = bind(new EchoingEnd(), bootstrap(rig.servers), local);
        End client = bind(new End(), bootstrap(rig.clients), local);
        InetSocketAddress to = new InetSocketAddress(host, server.address().getPort());
        String largest = "x".repeat(client.channel.maxPayloadSize());

        List.of("one", "", largest).forEach(text -> client.send(text, to));

        client.await("one", "", largest);
        assertThat(client.senders).containsOnly(to);
        assertThat(server.senders)
                .containsOnly(new InetSocketAddress(host, client.address().getPort()));
        assertThat(client.channel.provider()).isEqualTo(VERBS ? "verbs" : "udp");
        assertThat(rig.clients.stats().datagramsSent()).isEqualTo(3);
        assertThat(rig.clients.stats().datagramsReceived()).isEqualTo(3);
        assertThat(rig.clients.stats().datagramsDropped() + rig.clients.stats().fallbacks())
                .isZero();
    }

    @Test
    void moreThanTheSendQueueHoldsGoesOutInOrder() throws Exception {
        End server = server(new End());
        End client = client();
        String[] texts = IntStream.range(0, 150).mapToObj(Integer::toString).toArray(String[]::new);

        Rig.onLoop(client.channel, () -> List.of(texts).forEach(text -> client.send(text, server.address())));
        server.await(texts);
        server.texts.clear();
        Rig.onLoop(client.channel, () -> List.of(texts).forEach(text -> client.send(text, server.address())));
        server.await(texts);
    }

    @Test
    void aConnectedChannelTalksToItsPeerAlone() throws Exception {
        End server = server(new EchoingEnd());
        End stranger = server(new End());
        End client = new End();
        client.channel = (RdmaDatagramChannel)
                Await.success(bootstrap(rig.clients).handler(client).connect(server.address()))
                        .channel();
        assertThat(client.channel.isConnected()).isTrue();
        assertThat(client.channel.remoteAddress()).isEqualTo(server.address());

        stranger.send("stranger", client.address());
        Await.until("the stranger's is dropped", () -> rig.clients.stats().datagramsDropped() == 1);
        client.channel.writeAndFlush(Unpooled.copiedBuffer("plain", UTF_8));
        client.await("plain");

        Await.success(client.channel.disconnect());
        assertThat(Await.failure(client.channel.writeAndFlush(Unpooled.copiedBuffer("plain", UTF_8))))
                .isInstanceOf(NotYetConnectedException.class);
        stranger.send("stranger", client.address());
        client.await("plain", "stranger");
    }

    @Test
    void whatCannotBeSentFailsItsOwnPromiseAndSaysWhy() throws Exception {
        End server = server(new End());
        End client = client();
        int limit = client.channel.maxPayloadSize();
        InetAddress group = InetAddress.ofLiteral("239.1.2.3");

        assertThat(Await.failure(client.send("x".repeat(limit + 1), server.address())))
                .hasMessageContaining("too long")
                .hasMessageContaining("allows " + limit);
        assertThat(Await.failure(client.channel.joinGroup(group))).hasMessageContaining("no multicast");
        assertThat(Await.failure(client.send("x", InetSocketAddress.createUnresolved("localhost", 9))))
                .isInstanceOf(UnresolvedAddressException.class);
        assertThat(Await.failure(client.send("x", Environment.anyPort()))).hasMessageContaining("port 0");
        assertThat(Await.failure(client.send("x", new InetSocketAddress(Environment.ADDRESS6, 9))))
                .hasMessageContaining("other IP version");
        assertThat(Await.failure(client.channel.writeAndFlush("text"))).hasMessageContaining("DatagramPacket");
        assertThat(Await.failure(bootstrap(rig.clients).handler(new End()).bind(server.address())))
                .isInstanceOf(BindException.class);

        Await.success(client.send("fine", server.address()));
        server.await("fine");
    }

    @Test
    void aDeadAddressDelaysNobodyAndItsDatagramsAreCounted() throws Exception {
        InetSocketAddress dead = freeAddress();
        End server = server(new End());
        End client = client();
        End connected = new End();
        Channel channel = Await.success(
                        bootstrap(rig.clients).handler(connected).connect(dead))
                .channel();

        Await.success(channel.writeAndFlush(Unpooled.copiedBuffer("lost", UTF_8)));
        for (int i = 0; i < 400; i++) {
            client.send("x".repeat(900), dead);
        }
        client.send("alive", server.address());

        server.await("alive");
        Await.until(
                "all are dropped", () -> rig.clients.stats().datagramsDropped() == 401 && !connected.errors.isEmpty());
        assertThat(connected.errors).singleElement().isInstanceOf(PortUnreachableException.class);
        assertThat(channel.isActive()).isTrue();
    }

    @Test
    void aPausedReaderKeepsWhatItsBufferHoldsAndCountsTheRest() throws Exception {
        End server = bind(
                new End(),
                bootstrap(rig.servers).option(ChannelOption.AUTO_READ, false).option(ChannelOption.SO_RCVBUF, 3 * 129),
                Environment.anyPort());
        End client = client();

        List.of("a", "b", "c", "d", "e").forEach(text -> client.send(text, server.address()));
        Await.until("two are dropped", () -> rig.servers.stats().datagramsDropped() == 2);
        assertThat(server.texts).isEmpty();

        server.channel.read();
        server.await("a");
        server.channel.config().setAutoRead(true);
        server.await("a", "b", "c");
    }

    @Test
    void whatWasWrittenLeavesAfterACloseOrAShutdown() throws Exception {
        End server = server(new End());
        End closed = client();
        Rig.onLoop(
                closed.channel, () -> closed.send("closed", server.address()).addListener(ChannelFutureListener.CLOSE));
        server.await("closed");

        End ended = client();
        Rig.onLoop(ended.channel, () -> {
            ended.send("ended", server.address());
            rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS);
        });
        server.await("closed", "ended");
    }

    @Test
    void aRestartedClientGetsItsFirstReply() throws Exception {
        End server = server(new EchoingEnd());
        InetSocketAddress address = freeAddress();
        for (int life = 0; life < 3; life++) {
            End client = bind(new End(), bootstrap(rig.clients), address);
            client.send("life " + life, server.address());
            client.await("life " + life);
            Await.success(client.channel.close());
        }
    }

    @Test
    void aServerThatRestartsInAnotherProcessIsFoundAgain() throws Exception {
        End client = client();
        int port = 0;
        for (String life : List.of("first", "second")) {
            try (Jvm server = Jvm.start(DatagramTest.class, Integer.toString(port))) {
                port = Integer.parseInt(server.awaitLine("port "));
                InetSocketAddress to = new InetSocketAddress(Environment.ADDRESS, port);
                Await.until("the server answers", () -> {
                    client.send(life, to);
                    return Await.isTrueWithin(Await.MOMENT, () -> client.texts.contains(life));
                });
            }
        }
        assertThat(client.errors).isEmpty();
    }

    @Test
    void aPeerWithNoDeviceIsReachedOverUdp() throws Exception {
        End server = bind(
                new EchoingEnd(),
                bootstrap(rig.servers).option(RdmaChannelOption.PROVIDERS, "udp"),
                Environment.anyPort());
        End client = bind(
                new End(),
                bootstrap(rig.clients).option(RdmaChannelOption.PROVIDERS, "verbs, udp"),
                Environment.anyPort());

        client.send("hello", server.address());

        client.await("hello");
        assertThat(server.channel.provider()).isEqualTo("udp");
        assertThat(rig.clients.stats().fallbacks()).isEqualTo(1);
    }

    @Test
    void junkAtThePortIsDroppedAndCounted() throws Exception {
        End server = server(new EchoingEnd());
        Random random = new Random(3);
        try (DatagramSocket socket = new DatagramSocket(Environment.anyPort())) {
            for (int count = 1; count <= 40; count++) {
                byte[] junk = new byte[count == 1 ? 0 : random.nextInt(count % 4 == 0 ? 9000 : 90)];
                random.nextBytes(junk);
                System.arraycopy(new byte[] {'N', 'D', 1, (byte) (count % 5)}, 0, junk, 0, Math.min(4, junk.length));
                socket.send(new java.net.DatagramPacket(junk, junk.length, server.address()));
                long sent = count;
                Await.until("it is dropped", () -> rig.servers.stats().datagramsDropped() == sent);
            }
        }
        End client = client();
        client.send("fine", server.address());
        client.await("fine");
        assertThat(server.texts).containsExactly("fine");
    }

    @Test
    void manyDeadAddressesDoNotKeepALivingOneFromBeingAsked() throws Exception {
        End server = server(new End());
        End client = client();
        List<DatagramSocket> silent = new ArrayList<>();
        try {
            while (silent.size() < 500) {
                silent.add(new DatagramSocket(Environment.anyPort()));
            }
            Rig.onLoop(client.channel, () -> {
                silent.forEach(socket -> client.send("lost", (InetSocketAddress) socket.getLocalSocketAddress()));
                client.send("alive", server.address());
            });

            server.await("alive");
            for (DatagramSocket socket : silent) {
                java.net.DatagramPacket query = new java.net.DatagramPacket(new byte[100], 100);
                socket.setSoTimeout((int) Environment.PATIENCE.toMillis());
                socket.receive(query);
                assertThat(query.getLength()).isEqualTo(80);
            }
        } finally {
            silent.forEach(DatagramSocket::close);
        }
    }
}
