package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.UnresolvedAddressException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Binding, connecting, and the exceptions that TCP would give. */
class ConnectTest {
    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder inBacklog = new Recorder();

    /** Returns a listener that never answers a connect, because it is paused and its backlog is full. */
    private Channel silentListener() throws InterruptedException {
        rig.server.option(ChannelOption.AUTO_READ, false).option(ChannelOption.SO_BACKLOG, 1);
        Channel listener = rig.bind(new Echo());
        rig.connect(listener.localAddress(), inBacklog);
        return listener;
    }

    /** Proves that a connect past the backlog gets no answer, although its request has had the time to arrive. */
    private static void assertStaysPending(ChannelFuture connect) throws InterruptedException {
        Await.assertStays(
                () -> assertThat(connect.isDone()).as("the connect has ended").isFalse());
    }

    private InetSocketAddress freePort() throws InterruptedException {
        Channel listener = rig.bind(new Echo());
        Await.success(listener.close());
        return (InetSocketAddress) listener.localAddress();
    }

    @Test
    void aPortWithNoListenerRefuses() throws Exception {
        InetSocketAddress address = freePort();
        Recorder recorder = new Recorder();

        ChannelFuture connect = rig.client.handler(recorder).connect(address);

        assertThat(Await.failure(connect))
                .isInstanceOf(ConnectException.class)
                .hasMessageContainingAll(
                        "Connection refused", "server listens there", Environment.PROVIDER, address.toString());
        Await.success(connect.channel().closeFuture());
        assertThat(recorder.events).isEmpty();
    }

    @Test
    void aConnectTimesOut() throws Exception {
        SocketAddress address = silentListener().localAddress();
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 200);

        ChannelFuture connect = rig.tryConnect(address);

        assertThat(Await.failure(connect))
                .isInstanceOf(ConnectTimeoutException.class)
                .hasMessageContaining("200 ms");
        Await.success(connect.channel().closeFuture());
    }

    @Test
    void aCancelledConnectClosesItsChannel() throws Exception {
        ChannelFuture connect = rig.tryConnect(silentListener().localAddress());
        assertStaysPending(connect);

        assertThat(connect.cancel(true)).isTrue();

        Await.success(connect.channel().closeFuture());
    }

    @Test
    void aCloseFailsThePendingConnectAndASecondIsRefused() throws Exception {
        SocketAddress address = silentListener().localAddress();
        Channel channel =
                Await.success(rig.client.handler(new Recorder()).register()).channel();
        ChannelFuture connect = channel.connect(address);

        assertThat(Await.failure(channel.connect(address))).isInstanceOf(ConnectionPendingException.class);
        Await.success(channel.close());

        assertThat(Await.failure(connect)).isInstanceOf(ClosedChannelException.class);
    }

    @Test
    void aListenerOutlivesClientsThatGaveUp() throws Exception {
        Channel listener = silentListener();
        ChannelFuture abandoned = rig.tryConnect(listener.localAddress());
        assertStaysPending(abandoned);
        Await.success(abandoned.channel().close());
        Await.assertStays(() -> assertThat(rig.servers.stats().connections())
                .as("the backlog alone")
                .isLessThanOrEqualTo(1));

        listener.config().setAutoRead(true);

        rig.assertEchoes(listener.localAddress(), 10);
        Await.until("it is gone", () -> rig.servers.stats().connections() == 2);
    }

    @Test
    void closingAListenerRefusesThoseWhoWaitAndSparesItsChildren() throws Exception {
        Recorder echoes = new Recorder();
        rig.server.option(ChannelOption.SO_BACKLOG, 1);
        Rig.Pair pair = rig.pair(echoes, new Echo());
        pair.listener().config().setAutoRead(false);
        rig.connect(pair.listener().localAddress(), inBacklog);
        ChannelFuture waiting = rig.tryConnect(pair.listener().localAddress());
        assertStaysPending(waiting);

        Await.success(pair.listener().close());

        assertThat(Await.failure(waiting)).isInstanceOf(ConnectException.class);
        assertThat(inBacklog.awaitFailure()).hasMessageContaining("reset");
        echoes.assertEchoes(pair.client(), 10);
    }

    @Test
    void aChildThatWasFiredSurvivesItsListener() throws Exception {
        EventLoopGroup workers =
                rig.own(new RdmaEventLoopGroup(1, Environment.config().build()));
        Channel listener = Await.success(new ServerBootstrap()
                        .group(rig.servers, workers)
                        .channel(RdmaServerChannel.class)
                        .handler(new ChannelInboundHandlerAdapter() {
                            @Override
                            public void channelRead(ChannelHandlerContext ctx, Object child) {
                                ctx.close();
                                ctx.fireChannelRead(child);
                            }
                        })
                        .childHandler(new Echo())
                        .bind(Environment.anyPort()))
                .channel();

        rig.assertEchoes(listener.localAddress(), 10);
    }

    @Test
    void anUnresolvedAddressIsRefused() throws Exception {
        rig.client.disableResolver();

        assertThat(Await.failure(rig.tryConnect(InetSocketAddress.createUnresolved("name.invalid", 1))))
                .isInstanceOf(UnresolvedAddressException.class);
    }

    @Test
    void aTakenPortCannotBeBoundUntilItsListenerHasClosed() throws Exception {
        Channel first = rig.bind(new Echo());
        rig.server.childHandler(new Echo()).localAddress(first.localAddress());

        assertThat(Await.failure(rig.server.bind()))
                .isInstanceOf(BindException.class)
                .hasMessageContaining("already in use");
        Await.success(first.close());

        rig.assertEchoes(Await.success(rig.server.bind()).channel().localAddress(), 10);
    }

    @Test
    void anAddressOfNoInterfaceCannotBeBound() throws Exception {
        assertThat(Await.failure(rig.server.childHandler(new Echo()).bind(InetAddress.ofLiteral("203.0.113.77"), 0)))
                .isInstanceOf(BindException.class)
                .hasMessageContainingAll("203.0.113.77", "interface");
    }

    @Test
    void aClientCanBindFirst() throws Exception {
        CompletableFuture<SocketAddress> seen = new CompletableFuture<>();
        InetSocketAddress server = rig.listen(Rig.each(child -> seen.complete(child.remoteAddress())));
        Channel client = Await.success(rig.client.handler(new Recorder()).bind(Environment.anyPort()))
                .channel();
        InetSocketAddress bound = (InetSocketAddress) client.localAddress();
        assertThat(bound.getPort()).isPositive();
        assertThat(client.isActive()).isFalse();

        Await.success(client.connect(server));

        assertThat(Await.result(seen)).isEqualTo(bound).isEqualTo(client.localAddress());
    }

    @Test
    void whatIsFlushedDuringTheHandshakeIsDelivered() throws Exception {
        Recorder reader = new Recorder();
        InetSocketAddress server = rig.listen(reader);
        Channel client =
                Await.success(rig.client.handler(new Recorder()).register()).channel();

        Rig.onLoop(client, () -> {
            client.connect(server);
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 10));
        });

        reader.awaitBytes(10);
    }

    @Test
    void ipv6Works() throws Exception {
        rig.server.localAddress(Environment.ADDRESS6, 0);
        Recorder echoes = new Recorder();
        Rig.Pair pair = rig.pair(echoes, new Echo());

        echoes.assertEchoes(pair.client(), 10);
        assertThat(pair.child().remoteAddress()).isEqualTo(pair.client().localAddress());
        assertThat(pair.child().localAddress().getAddress()).isEqualTo(Environment.ADDRESS6);
    }

    /**
     * This runs only in the guest, which has no network. Elsewhere a wildcard listener would be open to other machines.
     */
    @Tag("guest")
    @ParameterizedTest
    @ValueSource(strings = {"0.0.0.0", "::"})
    void aWildcardListenerTakesBothIpVersions(String wildcard) throws Exception {
        BlockingQueue<InetAddress> reached = new LinkedBlockingQueue<>();
        rig.server.localAddress(InetAddress.ofLiteral(wildcard), 0);
        int port = rig.listen(Rig.each(child -> {
                    reached.add(child.localAddress().getAddress());
                    child.pipeline().addLast(new Echo());
                }))
                .getPort();

        rig.assertEchoes(new InetSocketAddress(Environment.ADDRESS, port), 10);
        rig.assertEchoes(new InetSocketAddress(Environment.ADDRESS6, port), 10);

        assertThat(reached).containsExactly(Environment.ADDRESS, Environment.ADDRESS6);
    }

    @Test
    void manyClientsConnectAtOnceThroughASmallBacklog() throws Exception {
        try (Rig wide = new Rig(3, Environment.config().build())) {
            wide.server.option(ChannelOption.SO_BACKLOG, 16);
            wide.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
            InetSocketAddress server = wide.listen(new Echo());
            List<Recorder> echoes = IntStream.range(0, Environment.scaled(400))
                    .mapToObj(i -> new Recorder())
                    .toList();

            echoes.forEach(recorder -> wide.client
                    .clone()
                    .handler(recorder)
                    .connect(server)
                    .addListener((ChannelFutureListener) connected ->
                            connected.channel().writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 10_000))));

            for (Recorder recorder : echoes) {
                recorder.awaitBytes(10_000);
            }
            assertThat(wide.servers.stats().connections(Environment.PROVIDER)).isEqualTo(echoes.size());
        }
    }

    @Test
    void aClientFallsBackToTheProviderThatItsServerHas() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp");
        rig.client.option(RdmaChannelOption.PROVIDERS, "Verbs, TCP");
        InetSocketAddress server = rig.listen(new Echo());

        assertThat(rig.connect(server, new Recorder()).provider()).isEqualTo("tcp");
        assertThat(rig.connect(server, new Recorder()).provider()).isEqualTo("tcp");

        RdmaStats stats = rig.clients.stats();
        assertThat(List.of(
                        stats.fallbacks(),
                        stats.absentFallbacks(),
                        stats.refusedFallbacks(),
                        stats.rememberedFallbacks()))
                .isEqualTo(Rdma.hasDevice() ? List.of(2L, 0L, 1L, 1L) : List.of(2L, 2L, 0L, 0L));
        rig.client.option(RdmaChannelOption.PROVIDERS, "verbs");
        assertThat(Await.failure(rig.tryConnect(server)))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("over verbs");
    }
}
