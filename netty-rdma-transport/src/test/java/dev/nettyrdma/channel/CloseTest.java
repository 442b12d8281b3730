package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.MixedWriter;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Closing, half-closing and aborting. */
class CloseTest {
    private static final int SIZE = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder atClient = new Recorder();
    private final Recorder atServer = new Recorder();

    @ParameterizedTest
    @EnumSource
    void aCloseRightAfterAFlushLosesNothing(MixedWriter.Kind kind, @TempDir Path directory) throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();
        ChannelFuture write = new MixedWriter(client, directory).write(kind, SIZE);

        Rig.onLoop(client, () -> client.flush().close());

        atServer.awaitCleanEnd(SIZE);
        atClient.awaitCleanEnd(0);
        Await.success(write);
    }

    @Test
    void whatExceedsThePeersWindowFailsItsPromise() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false).childOption(ChannelOption.SO_RCVBUF, 100_000);
        Rig.Pair pair = rig.pair(atClient, atServer);
        RdmaChannel client = pair.client();

        ChannelFuture fits = client.write(Pattern.bytes(client.alloc(), 0, 100_000));
        ChannelFuture exceeds = client.writeAndFlush(Pattern.bytes(client.alloc(), 100_000, 1));
        Await.success(client.close());

        Await.success(fits);
        assertThat(Await.failure(exceeds)).isInstanceOf(ClosedChannelException.class);
        pair.child().config().setAutoRead(true);
        atServer.awaitCleanEnd(100_000);
    }

    @Test
    void aPausedReaderGetsTheEndAfterTheLastByte() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        Rig.Pair pair = rig.pair(atClient, atServer);

        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, SIZE));
        Await.success(pair.client().close());
        Await.assertStays(() -> assertThat(atServer.events).isEmpty());

        pair.child().config().setAutoRead(true);
        atServer.awaitCleanEnd(SIZE);
    }

    @Test
    void writesSurviveTheShutdownOfTheirGroup() throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();

        ChannelFuture write = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, SIZE));
        Rig.onLoop(client, () -> rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS));

        atServer.awaitCleanEnd(SIZE);
        Await.success(client.closeFuture()); // A loop that is ending may never fire channelInactive.
        Await.success(write);
    }

    /** A client for another JVM to run. It halts as soon as its close has completed, so nothing can be sent later. */
    public static final class HastyClient {
        public static void main(String[] args) throws Exception {
            Channel channel = new Rig()
                    .connect(new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0])), new Recorder());
            channel.writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, SIZE));
            channel.close().sync();
            Runtime.getRuntime().halt(0);
        }
    }

    @Test
    void writesSurviveAnExitRightAfterTheClose() throws Exception {
        try (Jvm client = Jvm.start(HastyClient.class, "" + rig.listen(atServer).getPort())) {
            client.awaitExit(0);
        }

        atServer.awaitCleanEnd(SIZE);
    }

    @Test
    void eachDirectionCanEndByItself() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Rig.Pair pair = rig.pair(atClient, atServer);
        RdmaChannel client = pair.client();

        ChannelFuture before = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, SIZE));
        ChannelFuture shutdown = client.shutdownOutput();
        ChannelFuture after = client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1));
        Await.success(before);
        Await.success(shutdown);
        assertThat(Await.failure(after)).isInstanceOf(ClosedChannelException.class);
        atServer.awaitEvent("ChannelInputShutdownReadComplete");
        assertThat(atServer.events)
                .containsExactly("ChannelInputShutdownEvent@" + SIZE, "ChannelInputShutdownReadComplete@" + SIZE);
        assertThat(List.of(client.isOutputShutdown(), pair.child().isInputShutdown(), client.isActive()))
                .containsOnly(true);
        assertThat(List.of(client.isInputShutdown(), pair.child().isOutputShutdown()))
                .containsOnly(false);

        pair.child().writeAndFlush(Pattern.bytes(client.alloc(), 0, 3 * SIZE)).addListener(ChannelFutureListener.CLOSE);

        atClient.awaitCleanEnd(3 * SIZE);
        assertThat(atClient.events).startsWith("ChannelOutputShutdownEvent@0");
    }

    @Test
    void shutdownEndsBothDirectionsAndLeavesTheChannelOpen() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Rig.Pair pair = rig.pair(atClient, atServer);

        Await.success(pair.client().shutdown());
        Await.success(pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 3 * SIZE)));

        assertThat(pair.client().isShutdown()).isTrue();
        assertThat(pair.client().isActive()).isTrue();
        assertThat(atClient.received()).isZero();
        Await.success(pair.client().close());
        assertThat(Await.failure(pair.client().shutdownOutput())).isInstanceOf(ClosedChannelException.class);
        assertThat(Await.failure(pair.client().shutdownInput())).isInstanceOf(ClosedChannelException.class);
    }

    @Test
    void aLingerOfZeroResetsEvenAPausedPeerThatAllowsHalfClosure() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true).childOption(ChannelOption.AUTO_READ, false);
        rig.client.option(ChannelOption.SO_LINGER, 0);
        RdmaChannel client = rig.pair(atClient, atServer).client();

        Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 100)));
        Await.success(client.close());

        assertThat(atServer.awaitFailure()).isInstanceOf(SocketException.class).hasMessageContaining("reset");
        assertThat(atServer.received()).isEqualTo(100);
        assertThat(rig.clients.stats().abortedCloses()).isEqualTo(1);
        assertThat(rig.servers.stats().resetCloses()).isEqualTo(1);
    }

    @Test
    void aReplyToAPeerThatHasClosedDoesNotCostItsLastBytes() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        Recorder replier = new Recorder() {
            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                buffer.release();
                ctx.writeAndFlush(ctx.alloc().buffer().writeByte(1));
            }
        };
        Rig.Pair pair = rig.pair(atClient, replier);
        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 2 * SIZE));
        Await.success(pair.client().close());
        Await.until("the server knows", () -> rig.servers.stats().connections() == 0);

        pair.child().config().setAutoRead(true);

        replier.awaitCleanEnd(2 * SIZE);
    }

    @Test
    void writingOnToAPeerThatHasClosedFails() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Rig.Pair pair = rig.pair(atClient, atServer);
        Await.success(pair.client().close());
        Await.until("the server knows", () -> rig.servers.stats().connections() == 0);
        RdmaChannel child = pair.child();

        Await.success(child.writeAndFlush(Pattern.bytes(child.alloc(), 0, 1)));
        Await.nextTurn(child.eventLoop()); // By then the reset from a TCP peer would have come back.

        assertThat(Await.failure(child.writeAndFlush(Pattern.bytes(child.alloc(), 1, 1))))
                .hasMessageContaining("Broken pipe");
        Await.success(child.closeFuture());
    }

    @Test
    void aClosedChannelKeepsItsAddressesAndRefusesWrites() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);

        Await.success(pair.client().close());
        atServer.awaitCleanEnd(0);

        assertThat(pair.client().remoteAddress())
                .isEqualTo(pair.listener().localAddress())
                .isEqualTo(pair.child().localAddress());
        assertThat(pair.client().localAddress())
                .isNotNull()
                .isEqualTo(pair.child().remoteAddress());
        assertThat(Await.failure(
                        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 1))))
                .isInstanceOf(ClosedChannelException.class);
    }

    /**
     * Checks that late completions do no harm. A closed connection's slots and table entries are reused by the next
     * one, while its own completions are still arriving.
     */
    @Test
    void closesThatRaceWritesSettleEveryPromise() throws Exception {
        Random random = new Random(3);
        InetSocketAddress server = rig.listen(new Echo());
        for (int round = 0; round < Environment.scaled(600); round++) {
            Recorder echoes = new Recorder();
            RdmaChannel client = rig.connect(server, echoes);
            List<ChannelFuture> futures = new ArrayList<>();
            for (int offset = 0, writes = random.nextInt(6); writes > 0; writes--) {
                int length = random.nextInt(1 << random.nextInt(19));
                futures.add(client.writeAndFlush(Pattern.bytes(client.alloc(), offset, length)));
                offset += length;
            }
            LockSupport.parkNanos(random.nextInt(300_000));
            client.config().setSoLinger(random.nextInt(3) == 0 ? 0 : -1);
            futures.add(random.nextBoolean() ? client.shutdownOutput() : client.newSucceededFuture());
            futures.add(client.writeAndFlush(Unpooled.EMPTY_BUFFER));
            futures.add(client.close());

            for (ChannelFuture future : futures) {
                Await.done(future);
            }
            echoes.awaitCleanEnd(echoes.received());
        }
        Await.until(
                "all are closed",
                () -> rig.servers.stats().connections() + rig.clients.stats().connections() == 0);
    }
}
