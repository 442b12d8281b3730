package dev.nettyrdma.carrier;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections on the {@code socket} provider that are half-closed, moved or reset. */
class SocketCarrierTest {
    private static final int MIB = 1 << 20;
    private static final RdmaConfig SOCKET =
            RdmaConfig.builder().providers("socket").build();

    @AutoClose
    private final Rig rig = new Rig(1, SOCKET);

    private final RdmaEventLoopGroup other = rig.own(new RdmaEventLoopGroup(1, SOCKET));
    private final Recorder atClient = new Recorder();
    private final Recorder atServer = new Recorder();

    private static void move(Channel channel, EventLoopGroup group) throws InterruptedException {
        Await.success(channel.deregister());
        Await.success(group.register(channel));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSlowClientThatHasHalfClosedGetsItsWholeReply(boolean moved) throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        CompletableFuture<Channel> accepted = new CompletableFuture<>();
        InetSocketAddress server = rig.listen(Rig.each(
                child -> accepted.complete(child.pipeline().addLast(atServer).channel())));
        try (Socket stock = new Socket(server.getAddress(), server.getPort())) {
            Channel child = Await.result(accepted);
            if (moved) {
                move(child, other);
            }
            stock.getOutputStream()
                    .write(Pattern.append(Unpooled.buffer(), 0, 1).getByte(0));
            stock.shutdownOutput();
            atServer.awaitEvent("ChannelInputShutdownReadComplete");

            ChannelFuture reply = child.writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 64 * MIB))
                    .addListener(ChannelFutureListener.CLOSE);

            for (int offset = 0; offset < 64 * MIB; offset += 16 * MIB) {
                Await.assertStays(() -> assertThat(reply.cause()).isNull());
                ByteBuf part = Unpooled.wrappedBuffer(stock.getInputStream().readNBytes(16 * MIB));
                assertThat(part.readableBytes()).isEqualTo(16 * MIB);
                assertThat(Pattern.matches(part, offset)).isTrue();
            }
            assertThat(stock.getInputStream().read()).isEqualTo(-1);
            Await.success(reply);
        }
    }

    @Test
    void aChannelThatHasMovedOutlivesItsFirstLoop() throws Exception {
        RdmaChannel client = rig.pair(atClient, new Echo()).client();
        ChannelFuture write = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 32 * MIB));

        move(client, other);
        Await.success(rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        atClient.awaitBytes(32 * MIB);
        Await.success(write);
        atClient.assertEchoes(client, 10);
        assertThat(List.of(rig.clients.stats().connections(), other.stats().connections()))
                .containsExactly(0L, 1L);
        Await.success(client.close());
        assertThat(other.stats().cleanCloses()).isEqualTo(1);
    }

    @Test
    void aChannelOutlivesALoopThatEndsWhileItIsDeregistered() throws Exception {
        RdmaChannel client = rig.pair(atClient, new Echo()).client();
        Await.success(client.deregister());
        Await.success(rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        EventLoop next = other.next();
        Await.success(next.register(new DefaultChannelPromise(client, ImmediateEventExecutor.INSTANCE)));

        atClient.assertEchoes(client, MIB);
    }

    @Test
    void aStreamSurvivesMovesInMidTransfer() throws Exception {
        RdmaChannel client = rig.pair(atClient, new Echo()).client();
        long offset = 0;

        for (EventLoopGroup next : List.of(rig.clients, other, other, rig.clients, other)) {
            client.writeAndFlush(Pattern.bytes(client.alloc(), offset, 8 * MIB));
            offset += 8 * MIB;
            move(client, next);
        }

        atClient.awaitBytes(offset);
    }

    @Test
    void aStormOfConnectsSucceedsAndItsClosesCompleteAtOnce() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        List<ChannelFuture> connects = new ArrayList<>();
        List<Long> doneInOneTask = new ArrayList<>();
        EventLoop loop = rig.clients.next();

        Await.success(loop.submit(() -> {
            while (connects.size() < 100) {
                connects.add(rig.tryConnect(server));
            }
        }));
        for (ChannelFuture connect : connects) {
            Await.success(connect);
        }
        Await.success(loop.submit(() -> doneInOneTask.add(connects.stream()
                .filter(connect -> connect.channel().close().isDone())
                .count())));

        assertThat(doneInOneTask.getFirst()).isEqualTo(100);
        Await.until("all are closed", () -> rig.clients.stats().cleanCloses() == 100);
    }

    @Test
    void aResetThatAWriteFindsFailsItAndIsCounted() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        pair.child().config().setSoLinger(0);

        // The client's loop is busy from before the reset until after the write, so no read can find it first.
        ChannelFuture write = Await.success(rig.clients.submit(() -> {
                    Await.success(pair.child().close());
                    return pair.client()
                            .writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 1));
                }))
                .getNow();

        assertThat(Await.failure(write)).hasMessageContaining("reset");
        Await.success(pair.client().closeFuture());
        Await.until("it is counted", () -> rig.clients.stats().resetCloses() == 1);
    }
}
