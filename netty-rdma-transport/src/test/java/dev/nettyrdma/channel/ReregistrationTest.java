package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.carrier.RelayCarrier;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Deregistering, and registering again on the same loop or on another. */
class ReregistrationTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private final EventLoopGroup other =
            rig.own(new RdmaEventLoopGroup(2, Environment.config().build()));
    private final Recorder atClient = new Recorder() {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            super.channelRead(ctx, message);
            assertThat(ctx.channel().eventLoop().inEventLoop()).isTrue();
        }
    };
    private final Recorder atServer = new Recorder();

    private static void move(Channel channel, EventLoopGroup group) throws InterruptedException {
        Await.success(channel.deregister());
        Await.success(group.register(channel));
    }

    /** Waits until the relay of a client that has moved is set up, so that no task for it is left on either loop. */
    private void awaitRelay(Channel moved) throws InterruptedException {
        Await.nextTurn(moved.eventLoop());
        Await.nextTurn(rig.clients.next());
        Await.nextTurn(moved.eventLoop());
    }

    @Test
    void aDeregisteredChannelReadsNothingUntilItIsBack() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        Await.success(pair.client().deregister());

        Await.success(pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, MIB)));
        Await.assertStays(() -> assertThat(atClient.received()).isZero());

        Await.success(rig.clients.register(pair.client()));
        atClient.awaitBytes(MIB);
    }

    @Test
    void aStreamSurvivesMovesInMidTransfer() throws Exception {
        RdmaChannel client = rig.pair(atClient, new Echo()).client();
        List<ChannelFuture> writes = new ArrayList<>();
        long offset = 0;

        for (EventLoopGroup next : List.of(rig.clients, other, other, rig.clients, other)) {
            writes.add(client.writeAndFlush(Pattern.bytes(client.alloc(), offset, 3 * MIB)));
            offset += 3 * MIB;
            move(client, next);
        }

        atClient.awaitBytes(offset);
        for (ChannelFuture write : writes) {
            Await.success(write);
        }
        assertThat(client.provider()).isEqualTo(Environment.PROVIDER);
    }

    @Test
    void aMovedChannelClosesInGoodOrder() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        move(client, other);

        ChannelFuture write = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, MIB));
        Await.success(client.close());

        Await.success(write);
        atServer.awaitCleanEnd(MIB);
        atClient.awaitCleanEnd(0);
    }

    @Test
    void theNewLoopCanWriteAndCloseBeforeItHasRegisteredTheChannel() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        Await.success(client.deregister());
        EventLoop next = other.next();
        CompletableFuture<Void> moving = new CompletableFuture<>();
        Future<ChannelFuture> write = next.submit(() -> {
            Await.result(moving);
            ChannelFuture written = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1000));
            client.close();
            return written;
        });
        next.register(client);
        moving.complete(null);

        atServer.awaitCleanEnd(1000);
        Await.done(Await.success(write).getNow());
        assertThat(client)
                .extracting("core.carrier")
                .as("only its own loop may touch a connection")
                .isInstanceOf(RelayCarrier.class);
    }

    @Test
    void aCloseRightAfterAMoveLosesNothingOfALongStream() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 3 * MIB)));
        Await.success(client.deregister());
        CompletableFuture<Void> closing = new CompletableFuture<>();
        rig.clients.submit(() -> Await.result(closing));

        other.register(client).addListener(registered -> {
            client.writeAndFlush(Pattern.bytes(client.alloc(), 3 * MIB, 1000));
            client.close();
            closing.complete(null);
        });

        atServer.awaitCleanEnd(3 * MIB + 1000);
    }

    @Test
    void aChannelThatReturnsToItsFirstLoopOvertakesNothing() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        EventLoop first = client.eventLoop();
        Await.success(client.deregister());
        CompletableFuture<Void> returning = new CompletableFuture<>();
        first.submit(() -> {
            Await.result(returning);
            first.register(client);
            client.writeAndFlush(Pattern.bytes(client.alloc(), 1000, 1000));
            return client.close();
        });

        other.register(client).addListener(registered -> {
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1000));
            client.deregister().addListener(deregistered -> returning.complete(null));
        });

        atServer.awaitCleanEnd(2000);
    }

    @Test
    void aHalfCloseFromAnotherThreadFollowsItsChannel() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        EventLoop first = client.eventLoop();
        Await.success(client.deregister());
        CompletableFuture<Void> called = new CompletableFuture<>();
        CompletableFuture<Void> moved = new CompletableFuture<>();
        EventLoop next = other.next();
        next.submit(() -> Await.result(moved));
        first.submit(() -> {
            Await.result(called);
            return next.register(client);
        });

        ChannelFuture shutdown = client.shutdownOutput();
        called.complete(null);
        Await.success(first.submit(() -> {}));
        boolean ranOnTheOldLoop = shutdown.isDone();
        moved.complete(null);

        assertThat(ranOnTheOldLoop).isFalse();
        Await.success(shutdown);
        atServer.awaitCleanEnd(0);
    }

    @Test
    void aMovedChannelSeesTheEndOfItsStream() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        move(pair.client(), other);

        pair.child()
                .writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, MIB))
                .addListener(ChannelFutureListener.CLOSE);

        atClient.awaitCleanEnd(MIB);
    }

    @Test
    void aMovedChannelSeesAReset() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        move(pair.client(), other);

        pair.child().config().setSoLinger(0);
        pair.child().close();

        assertThat(atClient.awaitFailure()).hasMessageContaining("reset");
    }

    @Test
    void aMovedChannelSeesAResetThatItsWritesFindFirst() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        RdmaChannel client = pair.client();
        move(client, other);
        awaitRelay(client);
        CompletableFuture<Void> written = new CompletableFuture<>();
        rig.clients.submit(() -> Await.result(written));

        pair.child().config().setSoLinger(0);
        Await.success(pair.child().close());
        Await.until("the server has sent its reset", () -> rig.servers.stats().abortedCloses() == 1);
        Rig.onLoop(client, () -> {
            for (int offset = 0; offset < 3; offset++) {
                client.writeAndFlush(Pattern.bytes(client.alloc(), offset, 1));
            }
        });
        // This blocks the first loop after the writes, so that they find the reset before a read can.
        rig.clients.submit(() -> client.closeFuture().await(500L * Environment.SLOWDOWN));
        written.complete(null);

        assertThat(atClient.awaitFailure()).hasMessageContaining("reset");
    }

    @Test
    void aMovedChannelFailsWithItsFirstLoop() throws Exception {
        move(rig.pair(atClient, atServer).client(), other);

        Await.success(rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        assertThat(atClient.awaitFailure()).hasMessageContaining("event loop that it was made on");
    }

    @Test
    @SuppressWarnings("deprecation") // shutdown() has a loop refuse tasks while its channels are still open.
    void aMovedChannelFailsWhenItsFirstLoopRefusesAWrite() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        move(client, other);
        awaitRelay(client);
        rig.clients.submit(() -> {
            rig.clients.shutdown();
            return Await.done(client.closeFuture());
        });
        Await.until("it refuses tasks", rig.clients::isShutdown);

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1));

        assertThat(atClient.awaitFailure()).hasMessageContaining("event loop that it was made on");
    }

    @Test
    void aMovedListenerAcceptsAndCloses() throws Exception {
        Channel listener = rig.bind(new Echo());
        move(listener, other);

        for (int i = 0; i < 3; i++) {
            rig.assertEchoes(listener.localAddress(), 10);
        }
        Await.success(listener.close());

        assertThat(Await.failure(rig.client.handler(atClient).connect(listener.localAddress())))
                .isInstanceOf(ConnectException.class);
    }

    @Test
    void aChannelWhoseFirstLoopEndedMeanwhileFailsWhenItIsRegistered() throws Exception {
        Channel client = rig.pair(atClient, atServer).client();
        Await.success(client.deregister());
        Await.success(rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        Await.success(other.next().register(new DefaultChannelPromise(client, ImmediateEventExecutor.INSTANCE)));

        assertThat(atClient.awaitFailure()).hasMessageContaining("event loop that it was made on");
        atServer.awaitCleanEnd(0);
    }

    @Test
    void aMovedChannelNeverTakesItsFirstLoopsEndForThePeers() throws Exception {
        rig.client.option(ChannelOption.AUTO_READ, false);
        Rig.Pair pair = rig.pair(atClient, atServer);
        move(pair.client(), other);
        pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, MIB));
        Await.success(pair.child().shutdownOutput());
        Await.until(
                "the first loop has the whole stream",
                () -> rig.clients.stats().receives() == rig.servers.stats().sends());

        rig.clients.execute(() -> rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        assertThat(atClient.awaitFailure()).hasMessageContaining("event loop that it was made on");
    }

    @Test
    void aChannelThatWasClosedBetweenLoopsIgnoresARead() throws Exception {
        Channel client = rig.pair(atClient, atServer).client();
        Await.success(client.deregister());
        Await.success(client.close());
        Await.failure(other.register(client));

        Rig.onLoop(client, client::read);

        Await.nextTurn(client.eventLoop());
        assertThat(atClient.errors).isEmpty();
    }

    @Test
    void aHalfCloseFinishesAcrossAMove() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        RdmaChannel client = rig.pair(atClient, atServer).client();
        ChannelPromise shutdown = client.newPromise();

        Rig.onLoop(client, () -> {
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, MIB));
            client.shutdownOutput(shutdown);
            client.deregister().addListener(deregistered -> other.register(client));
        });

        Await.success(shutdown);
        atServer.awaitEvent("ChannelInputShutdownEvent@" + MIB);
    }
}
