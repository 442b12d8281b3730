package dev.nettyrdma.carrier;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.PendingWriteQueue;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ChannelOutputShutdownException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On the {@code socket} provider, a channel's buffers, outbound buffer and options are those of an epoll channel. */
class SocketPassThroughTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final Rig rig = newRig("socket");

    private final List<Boolean> writability = new CopyOnWriteArrayList<>();
    private final Recorder atServer = new Recorder();
    private final Recorder atClient = new Recorder() {
        @Override
        public void channelWritabilityChanged(ChannelHandlerContext ctx) {
            writability.add(ctx.channel().isWritable());
        }
    };

    private static Rig newRig(String providers) {
        Rig rig = new Rig(1, RdmaConfig.builder().providers(providers).build());
        rig.server.localAddress(InetAddress.getLoopbackAddress(), 0);
        return rig;
    }

    private static ByteBuf bytes(long offset, int length) {
        return Pattern.bytes(ByteBufAllocator.DEFAULT, offset, length);
    }

    @ParameterizedTest
    @ValueSource(strings = {"socket", "verbs,socket"})
    void theAllocatorIsNettysUnlessOneIsSet(String providers) throws Exception {
        try (Rig listed = newRig(providers)) {
            Rig.Pair plain = listed.pair(new Recorder(), new Echo());
            listed.client.option(ChannelOption.ALLOCATOR, RdmaByteBufAllocator.DEFAULT);
            RdmaChannel chosen = listed.assertEchoes(plain.listener().localAddress(), MIB);

            assertThat(List.of(
                            plain.client().alloc(),
                            plain.child().pipeline().firstContext().alloc()))
                    .containsOnly(ByteBufAllocator.DEFAULT);
            assertThat(chosen.alloc()).isSameAs(RdmaByteBufAllocator.DEFAULT);
        }
    }

    @Test
    void aFileRegionGoesBySendfileAndIsCounted(@TempDir Path directory) throws Exception {
        Path file = directory.resolve("file");
        Files.write(file, ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer().writeZero(7), 0, 8 * MIB)));
        Channel client = rig.pair(atClient, atServer).client();

        Await.success(client.writeAndFlush(new DefaultFileRegion(file.toFile(), 7, 8 * MIB) {
            @Override
            public long transferTo(WritableByteChannel target, long position) {
                throw new AssertionError("sendfile does not call this");
            }
        }));

        atServer.awaitBytes(8 * MIB);
        assertThat(List.of(
                        rig.clients.stats().bytesSentCopied(),
                        rig.servers.stats().bytesReceivedCopied()))
                .containsOnly(8L * MIB);
    }

    /** Echoes some bytes in another JVM. */
    public static final class Alone {
        public static void main(String[] args) throws Exception {
            try (Rig rig = newRig("socket")) {
                Await.success(rig.assertEchoes(rig.listen(new Echo()), MIB).close());
            }
        }
    }

    @Test
    void aJvmThatListsOnlySocketLoadsNeitherRegisteredMemoryNorLibfabric() throws Exception {
        try (Jvm jvm = Jvm.start(Alone.class, "-Xlog:class+load")) {
            assertThat(jvm.awaitExit(0).lines().filter(line -> line.contains("] dev.nettyrdma.")))
                    .anyMatch(line -> line.contains(".carrier.SocketCarrier "))
                    .noneMatch(line -> line.matches(
                            ".*] dev.nettyrdma.(memory.(Pool|Slab)|bindings|fabric.Library|loop.ExitHook).*"));
        }
    }

    @Test
    void writabilityFollowsTheWaterMarksAndTheUsersFlags() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        Rig.Pair pair = rig.pair(atClient, atServer);
        Channel client = pair.client();

        Rig.onLoop(client, () -> client.config().setWriteBufferWaterMark(new WriteBufferWaterMark(100, 1000)));
        assertThat(client.bytesBeforeUnwritable()).isEqualTo(1001);
        Rig.onLoop(client, () -> client.writeAndFlush(bytes(0, 32 * MIB)));
        Await.assertStays(() -> assertThat(writability).containsExactly(false));
        pair.child().config().setAutoRead(true);
        atServer.awaitBytes(32 * MIB);
        Await.until("it is writable", () -> writability.size() == 2);
        client.unsafe().outboundBuffer().setUserDefinedWritability(1, false);

        Await.until("it is unwritable", () -> writability.size() == 3);
        assertThat(writability).containsExactly(false, true, false);
    }

    @Test
    void whatWasWrittenOrQueuedBeforeTheConnectEndedIsTakenOver() throws Exception {
        InetSocketAddress server = rig.listen(atServer);
        Channel client = Await.success(rig.client.handler(atClient).register()).channel();
        long room = client.bytesBeforeUnwritable();
        PendingWriteQueue queue = new PendingWriteQueue(client);
        List<ChannelFuture> futures = new CopyOnWriteArrayList<>();

        Rig.onLoop(client, () -> {
            client.write(bytes(5, 5)).cancel(false);
            futures.add(client.write(bytes(0, 10)));
            futures.add(client.connect(server));
            client.write(bytes(5, 5)).cancel(false);
            futures.add(client.write(Unpooled.EMPTY_BUFFER));
            futures.add(client.write(Pattern.append(Unpooled.buffer(), 10, MIB)));
            client.write(bytes(10 + MIB, 10), client.voidPromise());
            client.flush();
            queue.add(bytes(0, 1000), client.newPromise());
            client.unsafe().outboundBuffer().setUserDefinedWritability(2, false);
        });
        for (ChannelFuture future : futures) {
            Await.success(future);
        }
        atServer.awaitBytes(20 + MIB);

        assertThat(client.isWritable()).isFalse();
        Rig.onLoop(client, () -> {
            client.unsafe().outboundBuffer().setUserDefinedWritability(2, true);
            queue.removeAndFailAll(new IllegalStateException("not wanted"));
        });
        assertThat(client.bytesBeforeUnwritable()).isEqualTo(room);
    }

    @Test
    void aVoidPromisesFailureReachesThePipeline() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        RdmaChannel client = rig.pair(atClient, atServer).client();

        client.write(bytes(0, 10), client.voidPromise());
        client.shutdownOutput();

        atClient.awaitEvent("ChannelOutputShutdownEvent");
        assertThat(atClient.errors).singleElement().isInstanceOf(ChannelOutputShutdownException.class);
    }

    @Test
    void withoutAutoReadEachReadFillsOneBufferOfTheReceiveAllocator() throws Exception {
        Rig.Pair pair = rig.pair(atClient, atServer);
        Channel client = pair.client();
        Rig.onLoop(
                client,
                () -> client.config().setAutoRead(false).setRecvByteBufAllocator(new FixedRecvByteBufAllocator(10)));

        Await.success(pair.child().writeAndFlush(bytes(0, 100)));
        Await.assertStays(() -> assertThat(atClient.received()).isZero());
        client.read();
        atClient.awaitBytes(10);
        Await.assertStays(() -> assertThat(atClient.received()).isEqualTo(10));
        client.config().setAutoRead(true);

        atClient.awaitBytes(100);
    }

    @Test
    void aCloseSendsTheFlushesThatWaitForTheNextTurn() throws Exception {
        Channel client = rig.pair(atClient, atServer).client();

        Rig.onLoop(client, () -> {
            for (int i = 0; i < 40_000; i++) {
                client.writeAndFlush(Unpooled.EMPTY_BUFFER);
            }
            client.writeAndFlush(bytes(0, 10));
            client.close();
        });

        atServer.awaitCleanEnd(10);
    }
}
