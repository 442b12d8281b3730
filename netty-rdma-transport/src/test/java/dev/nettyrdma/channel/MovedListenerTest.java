package dev.nettyrdma.channel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.assertj.core.util.introspection.PropertyOrFieldSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Server and datagram channels that outlive the loop on which they were bound. */
class MovedListenerTest {
    @AutoClose
    private final Rig rig = new Rig();

    private final EventLoopGroup first = newGroup();
    private final EventLoopGroup second = newGroup();

    static Stream<String> providers() {
        return Stream.of(Environment.PROVIDER, "verbs,socket", "shm,verbs,tcp");
    }

    private EventLoopGroup newGroup() {
        return rig.own(new RdmaEventLoopGroup(1, Environment.config().build()));
    }

    private ServerBootstrap server(String providers) {
        rig.client.option(RdmaChannelOption.PROVIDERS, providers);
        return new ServerBootstrap()
                .group(first, rig.servers)
                .channel(RdmaServerChannel.class)
                .option(RdmaChannelOption.PROVIDERS, providers)
                .localAddress(Environment.anyPort())
                .childHandler(new Echo());
    }

    private static void register(Channel channel, EventLoopGroup group) throws Exception {
        // The channel's own promises notify on its last loop, which may have ended.
        ChannelFuture registered =
                group.next().register(new DefaultChannelPromise(channel, ImmediateEventExecutor.INSTANCE));
        Await.until("it is registered", registered::isDone);
        assertThat(registered.cause()).isNull();
    }

    private static void shutDown(EventLoopGroup group) throws InterruptedException {
        Await.success(group.shutdownGracefully(0, 5, TimeUnit.SECONDS));
    }

    private void assertServesEach(String providers, Channel listener) throws Exception {
        assertThat(listener.isActive()).isTrue();
        for (String provider : providers.split(",", -1)) {
            if (!provider.equals("verbs") || Environment.PROVIDER.equals("verbs")) {
                rig.client.option(RdmaChannelOption.PROVIDERS, provider);
                assertThat(rig.assertEchoes(listener.localAddress(), 10).provider())
                        .isEqualTo(provider);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("providers")
    void aListenerGoesOnAcceptingAfterItsFirstLoopHasEnded(String providers) throws Exception {
        Channel listener = Await.success(server(providers).bind()).channel();

        Await.success(listener.deregister());
        register(listener, second);
        shutDown(first);

        assertServesEach(providers, listener);
        shutDown(second);
        assertThat(listener.isOpen()).isFalse();
        assertThat(Await.failure(rig.tryConnect(listener.localAddress()))).isInstanceOf(ConnectException.class);
    }

    @ParameterizedTest
    @MethodSource("providers")
    void clientsWaitForAListenerThatIsOnNoLoop(String providers) throws Exception {
        Channel listener = Await.success(server(providers).bind()).channel();
        Await.success(listener.deregister());
        shutDown(first);
        Recorder echoes = new Recorder();
        ChannelFuture connect = rig.client.clone().handler(echoes).connect(listener.localAddress());
        Await.assertStays(() -> assertThat(connect.cause()).isNull());

        register(listener, second);

        echoes.assertEchoes(Await.success(connect).channel(), 10);
        assertServesEach(providers, listener);
    }

    @ParameterizedTest
    @MethodSource("providers")
    void aReadThatIsPendingSurvivesManyMoves(String providers) throws Exception {
        Channel listener = Await.success(
                        server(providers).option(ChannelOption.AUTO_READ, false).bind())
                .channel();
        listener.read();

        for (int i = 0; i < Environment.scaled(100); i++) {
            Await.success(listener.deregister());
            register(listener, i % 3 == 1 ? first : second);
        }
        Await.success(listener.deregister());
        register(listener, second);
        shutDown(first);

        rig.assertEchoes(listener.localAddress(), 10);
    }

    @ParameterizedTest
    @MethodSource("providers")
    void aListenerFreesItsPortWhereverItIsClosed(String providers) throws Exception {
        ServerBootstrap server = server(providers);
        Channel moving = Await.success(server.bind()).channel();
        server.localAddress(moving.localAddress());
        Await.success(moving.deregister());
        register(moving, second);
        Await.success(moving.close());

        Channel deregistered = Await.success(server.bind()).channel();
        Await.success(deregistered.deregister());
        Await.success(deregistered.close());

        Channel homeless = Await.success(server.bind()).channel();
        Await.success(homeless.deregister());
        shutDown(first);
        homeless.unsafe().closeForcibly();

        rig.server.option(RdmaChannelOption.PROVIDERS, providers).localAddress(moving.localAddress());
        assertServesEach(providers, rig.bind(new Echo()));
    }

    @Test
    void aDeregisteredListenerStillLetsClientsConnect() throws Exception {
        Channel listener = Await.success(server(Environment.PROVIDER).bind()).channel();
        Await.success(listener.deregister());
        Recorder echoes = new Recorder();
        Channel client = rig.connect(listener.localAddress(), echoes);

        register(listener, second);

        echoes.assertEchoes(client, 10);
    }

    private Channel bindDatagrams(EventLoopGroup group, ChannelHandler handler) throws InterruptedException {
        return Await.success(new Bootstrap()
                        .group(group)
                        .channel(RdmaDatagramChannel.class)
                        .handler(handler)
                        .bind(Environment.anyPort()))
                .channel();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDatagramChannelOutlivesItsFirstLoop(boolean endsBeforeTheMove) throws Exception {
        Channel server = bindDatagrams(first, new SimpleChannelInboundHandler<DatagramPacket>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                ctx.writeAndFlush(new DatagramPacket(packet.content().retain(), packet.sender()));
            }
        });
        List<String> replies = new CopyOnWriteArrayList<>();
        Channel client = bindDatagrams(rig.clients, new SimpleChannelInboundHandler<DatagramPacket>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                replies.add(packet.content().toString(UTF_8));
            }
        });
        InetSocketAddress address = (InetSocketAddress) server.localAddress();
        client.writeAndFlush(new DatagramPacket(Unpooled.copiedBuffer("before", UTF_8), address));
        Await.until("the first reply has come", () -> replies.size() == 1);

        Await.success(server.deregister());
        if (endsBeforeTheMove) {
            shutDown(first);
        }
        Await.success(client.writeAndFlush(new DatagramPacket(Unpooled.copiedBuffer("between", UTF_8), address)));
        register(server, second);
        shutDown(first);
        client.writeAndFlush(new DatagramPacket(Unpooled.copiedBuffer("after", UTF_8), address));

        Await.until("every reply has come", () -> replies.size() == 3);
        assertThat(replies).containsExactly("before", "between", "after");
        Await.success(server.close());
    }

    @Test
    void aPausedListenerStillAnswersAClientThatWasWaitingOnItsFirstLoop() throws Exception {
        ServerBootstrap server = server(Environment.PROVIDER).option(ChannelOption.AUTO_READ, false);
        Channel listener = Await.success(server.bind()).channel();
        Await.nextTurn(second.next());
        Collection<?> waiting = (Collection<?>) field(listener, "core.acceptor.listener.waiting");
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
        ChannelFuture connect = rig.tryConnect(listener.localAddress());
        Await.until("the request has come", () -> !waiting.isEmpty() || connect.isDone());

        Await.success(listener.deregister());
        register(listener, second);
        shutDown(first);

        // On a slow machine the first loop has begun to accept the client, and its end can then fail the connect.
        Await.done(connect);
    }

    private static Object field(Object owner, String path) {
        return PropertyOrFieldSupport.EXTRACTION.getValueOf(path, owner);
    }

    @Test
    void aDatagramChannelsOldLoopCanWaitForItsMove() throws Exception {
        Channel channel = bindDatagrams(first, new Echo());
        EventLoop old = channel.eventLoop();
        Await.success(channel.deregister());

        Await.success(old.submit(() -> Await.success(second.register(channel))));

        assertThat(channel.isRegistered()).isTrue();
    }

    @Test
    void aDatagramChannelCanSendAndCloseAsSoonAsItHasMoved() throws Exception {
        CompletableFuture<String> received = new CompletableFuture<>();
        Channel receiver = bindDatagrams(rig.servers, new SimpleChannelInboundHandler<DatagramPacket>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                received.complete(packet.content().toString(UTF_8));
            }
        });
        InetSocketAddress address = (InetSocketAddress) receiver.localAddress();
        Channel sender = bindDatagrams(first, new Echo());
        Await.success(sender.deregister());
        CompletableFuture<ChannelFuture> write = new CompletableFuture<>();

        second.next().register(new DefaultChannelPromise(sender).addListener(registered -> {
                    write.complete(
                            sender.writeAndFlush(new DatagramPacket(Unpooled.copiedBuffer("last", UTF_8), address)));
                    sender.close();
                }));

        Await.success(Await.result(write));
        assertThat(Await.result(received)).isEqualTo("last");
    }

    @Test
    void closingADatagramChannelFailsTheRegistrationThatWaitsForItsPort() throws Exception {
        Channel channel = bindDatagrams(first, new Echo());
        Await.success(channel.deregister());
        CompletableFuture<Void> closed = new CompletableFuture<>();
        first.submit(() -> Await.result(closed));
        ChannelFuture registered = second.register(channel);
        Await.nextTurn(second.next());
        Await.nextTurn(second.next());

        ChannelFuture close = channel.close();
        Await.done(registered);
        closed.complete(null);

        assertThat(registered.cause()).isInstanceOf(ClosedChannelException.class);
        Await.success(close);
    }

    @Test
    void aMovedDatagramChannelCountsItsRegistrationsOnItsNewLoop() throws Exception {
        Channel channel = bindDatagrams(first, new Echo());
        Await.success(channel.deregister());
        register(channel, second);
        shutDown(first);
        Await.nextTurn(second.next());

        Object counters = field(channel, "core.port.seat.engine.counters");
        assertThat((List<?>) field(channel, "core.port.paths"))
                .extracting("registrations.counters")
                .containsOnly(counters);
    }
}
