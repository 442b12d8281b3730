package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultFileRegion;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Peers that die or stop, and handlers and files that fail. */
class FaultTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder echoes = new Recorder();

    @Test
    void aKilledPeerFailsEveryPromiseAndSparesTheNeighbours() throws Exception {
        Recorder neighbourEchoes = new Recorder();
        Channel neighbour = rig.pair(neighbourEchoes, new Echo()).client();
        List<ChannelFuture> writes = new ArrayList<>();
        List<ByteBuf> buffers = new ArrayList<>();
        try (Jvm server = Jvm.start(EchoServer.class)) {
            Channel client = rig.connect(EchoServer.addressOf(server), echoes);
            Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, MIB)));
            server.signal("STOP");
            for (int i = 1; i < 8; i++) {
                buffers.add(Pattern.bytes(client.alloc(), (long) i * MIB, MIB));
                writes.add(client.writeAndFlush(buffers.getLast().retain()));
            }
        }

        assertThat(echoes.awaitFailure()).isInstanceOf(SocketException.class).hasMessageContaining("reset");
        assertThat(writes).allMatch(Future::isDone).last().matches(write -> !write.isSuccess());
        assertThat(buffers).allMatch(ByteBuf::release);
        neighbourEchoes.assertEchoes(neighbour, MIB);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aResetIsReportedOnceToAHandlerThatAnswersItsLastBytes(boolean autoClose) throws Exception {
        CompletableFuture<ChannelFuture> answer = new CompletableFuture<>();
        Recorder answering = new Recorder() {
            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                answer.complete(ctx.writeAndFlush(buffer));
            }
        };
        rig.server.childOption(ChannelOption.AUTO_READ, false).childOption(ChannelOption.AUTO_CLOSE, autoClose);

        sendAndReset(answering);

        answering.awaitEvent("inactive");
        assertThat(answering.errors).singleElement().asString().contains("reset");
        assertThat(answering.events).endsWith("error@100", "inactive@100");
        assertThat(Await.failure(Await.result(answer))).hasStackTraceContaining("reset");
    }

    @Test
    void aResetIsReportedOnceToAHandlerThatAnswersTheException() throws Exception {
        Recorder answering = new Recorder() {
            @Override
            public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                super.exceptionCaught(ctx, cause);
                ctx.writeAndFlush(Pattern.bytes(ctx.alloc(), 0, 1));
            }
        };

        sendAndReset(answering);

        assertThat(answering.awaitFailure()).hasMessageContaining("reset");
    }

    private void sendAndReset(Recorder atServer) throws Exception {
        rig.client.option(ChannelOption.SO_LINGER, 0);
        Channel client = rig.pair(echoes, atServer).client();
        Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 100)));
        Await.success(client.close());
    }

    @Test
    void aPausedJvmLosesNothingAndASilentOneIsGivenUp() throws Exception {
        int timeoutMillis = Environment.SLOWDOWN == 1 ? 2000 : 10_000;
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, timeoutMillis);
        try (Jvm server = Jvm.start(EchoServer.class)) {
            Channel client = rig.connect(EchoServer.addressOf(server), echoes);
            server.signal("STOP");
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 3 * MIB));
            Await.assertStays(
                    Duration.ofMillis(timeoutMillis / 3),
                    () -> assertThat(echoes.events).isEmpty());
            server.signal("CONT");
            echoes.awaitBytes(3 * MIB);

            server.signal("STOP");

            assertThat(echoes.awaitFailure())
                    .hasMessageContainingAll("silent for " + timeoutMillis + " ms", "LIVENESS_TIMEOUT_MILLIS");
            assertThat(rig.clients.stats().timedOutCloses()).isEqualTo(1);
        }
    }

    @Tag("slow")
    @Test
    void thirtySecondsPauseCloseNothingByDefault() throws Exception {
        try (Jvm server = Jvm.start(EchoServer.class)) {
            InetSocketAddress address = EchoServer.addressOf(server);
            Channel client = rig.connect(address, echoes);
            Channel leaver = rig.connect(address, new Recorder());
            server.signal("STOP");
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 3 * MIB));
            leaver.writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, MIB));
            ChannelFuture close = leaver.close();
            Await.success(leaver.closeFuture());

            Await.assertStays(
                    Duration.ofSeconds(30),
                    () -> assertThat(close.isDone())
                            .as("a close that the peer has not acknowledged")
                            .isFalse());
            server.signal("CONT");

            echoes.awaitBytes(3 * MIB);
            Await.success(close);
            assertThat(rig.clients.stats().cleanCloses()).isEqualTo(1);
        }
    }

    @Test
    void aLoopThatWasHeldUpDoesNotBlameItsPeer() throws Exception {
        int timeoutMillis = 400 * Environment.SLOWDOWN;
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, timeoutMillis);
        Channel client = rig.pair(echoes, new Echo()).client();

        Rig.onLoop(client, () -> LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2L * timeoutMillis)));
        Await.assertStays(() -> assertThat(echoes.events).isEmpty());
        echoes.assertEchoes(client, 10);
    }

    @Test
    void aFileThatIsShorterThanItsRegionFailsTheWrite(@TempDir Path directory) throws Exception {
        Path file = Files.write(
                directory.resolve("short"), ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer(), 0, 100)));
        Channel client = rig.pair(new Recorder(), echoes).client();

        ChannelFuture write = client.writeAndFlush(new DefaultFileRegion(file.toFile(), 0, 200));

        assertThat(Await.failure(write)).isInstanceOf(IOException.class).hasMessageContaining("smaller");
        Await.success(client.closeFuture());
    }

    @Test
    void anAllocatorThatFailsClosesItsChannelWithAnError() throws Exception {
        rig.client.option(ChannelOption.ALLOCATOR, new AbstractByteBufAllocator() {
            @Override
            protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
                throw new OutOfMemoryError("as arranged");
            }

            @Override
            protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
                return newDirectBuffer(initialCapacity, maxCapacity);
            }

            @Override
            public boolean isDirectBufferPooled() {
                return false;
            }
        });

        rig.pair(echoes, new Echo()).client().writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 10));

        assertThat(echoes.awaitFailure()).hasRootCauseMessage("as arranged");
    }
}
