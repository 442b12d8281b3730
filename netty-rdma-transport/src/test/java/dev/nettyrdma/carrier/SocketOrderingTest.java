package dev.nettyrdma.carrier;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On the {@code socket} provider, what happens when a close, a move or an option meets a read, write or connect. */
class SocketOrderingTest {
    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("socket").build());

    private final Recorder atServer = new Recorder();
    private final Recorder atClient = new Recorder();

    SocketOrderingTest() {
        rig.server.localAddress(InetAddress.getLoopbackAddress(), 0);
    }

    private static ByteBuf bytes(long offset, int length) {
        return Pattern.bytes(ByteBufAllocator.DEFAULT, offset, length);
    }

    /** Has a flush put off, whose listener then flushes more. Together they write 20 bytes. */
    private static void putOffAChainOfWrites(Channel channel) {
        for (int i = 0; i < 4 * CarrierOutput.BYTES_PER_TURN / CarrierOutput.MESSAGE_COST; i++) {
            channel.writeAndFlush(bytes(0, 0));
        }
        channel.writeAndFlush(bytes(0, 10)).addListener(written -> channel.writeAndFlush(bytes(10, 10)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theEndOfTheOutputFollowsWhatTheListenerOfAPutOffWriteFlushes(boolean half) throws Exception {
        RdmaChannel client = rig.pair(atClient, atServer).client();

        Rig.onLoop(client, () -> {
            putOffAChainOfWrites(client);
            if (half) {
                client.shutdownOutput();
            } else {
                client.close();
            }
        });

        atServer.awaitCleanEnd(20);
    }

    @Test
    void aMoveLeavesNoFlushOnTheOldLoop() throws Exception {
        Channel client = rig.pair(atClient, atServer).client();
        CompletableFuture<Long> pendingAtDeregister = new CompletableFuture<>();

        Rig.onLoop(client, () -> {
            putOffAChainOfWrites(client);
            client.deregister().addListener(left -> rig.servers.register(client));
            pendingAtDeregister.complete(client.unsafe().outboundBuffer().totalPendingWriteBytes());
        });

        assertThat(Await.result(pendingAtDeregister)).isZero();
        Await.until(
                "it has moved",
                () -> client.isRegistered() && client.eventLoop().parent() == rig.servers);
        atServer.awaitBytes(20);
    }

    @Test
    void theReadInWhichTheInputIsShutDownStillCompletes() throws Exception {
        Channel client = rig.pair(atClient, new Recorder() {
                    @Override
                    protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                        ctx.write(buffer);
                        ((RdmaChannel) ctx.channel()).shutdownInput();
                    }

                    @Override
                    public void channelReadComplete(ChannelHandlerContext ctx) {
                        ctx.flush();
                    }
                })
                .client();

        atClient.assertEchoes(client, 10);
    }

    @Test
    void withoutAutoCloseTheInputOutlivesAWriteThatFindsAReset() throws Exception {
        rig.client.option(ChannelOption.AUTO_CLOSE, false);
        rig.server.childOption(ChannelOption.SO_LINGER, 0);
        Rig.Pair pair = rig.pair(atClient, atServer);

        ChannelFuture write = Await.result(pair.client().eventLoop().submit(() -> {
            CompletableFuture<Void> reset = new CompletableFuture<>();
            Channel child = pair.child();
            child.eventLoop().execute(() -> {
                child.writeAndFlush(bytes(0, 10));
                child.close();
                reset.complete(null);
            });
            Await.result(reset);
            return pair.client().writeAndFlush(bytes(0, 10));
        }));

        assertThat(Await.failure(write)).isInstanceOf(IOException.class);
        atClient.awaitEvent("inactive");
        assertThat(atClient.received()).isEqualTo(10);
    }

    @Test
    void aConnectDoesNotEndBetweenADeregisterAndItsTask() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        List<Channel> clients = List.of(
                Await.success(rig.client.clone().handler(new Recorder()).register())
                        .channel(),
                Await.success(rig.client.clone().handler(new Recorder()).register())
                        .channel());
        List<ChannelFuture> connects = new CopyOnWriteArrayList<>();

        // One round of I/O finds both sockets connected, and the listener of the first deregisters the other.
        Rig.onLoop(clients.getFirst(), () -> {
            for (int i = 0; i < 2; i++) {
                Channel other = clients.get(1 - i);
                connects.add(clients.get(i).connect(server).addListener(connected -> {
                    if (connected.isSuccess()) {
                        other.deregister();
                    }
                }));
            }
        });

        Await.until("both have ended", () -> connects.stream().allMatch(ChannelFuture::isDone));
        clients.forEach(Channel::close);
        assertThat(connects)
                .filteredOn(connect -> connect.cause() instanceof ClosedChannelException)
                .hasSize(1);
    }

    @Test
    void earlyWritesChangeTheWritabilityOnceEachWay() throws Exception {
        InetSocketAddress server = rig.listen(atServer);
        List<Boolean> writability = new CopyOnWriteArrayList<>();
        rig.client.handler(new Recorder() {
            @Override
            public void channelWritabilityChanged(ChannelHandlerContext ctx) {
                writability.add(ctx.channel().isWritable());
            }
        });
        Channel client = Await.success(rig.client.register()).channel();

        Rig.onLoop(client, () -> {
            client.connect(server);
            client.writeAndFlush(bytes(0, 1 << 20));
        });

        atServer.awaitBytes(1 << 20);
        Await.nextTurn(client.eventLoop());
        assertThat(writability).containsExactly(false, true);
    }

    @Test
    void anotherThreadStopsAReadLoopAtOnce() throws Exception {
        rig.client.option(ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(10).maxMessagesPerRead(16));
        Recorder pausing = new Recorder() {
            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                buffer.release();
                CompletableFuture.runAsync(() -> ctx.channel().config().setAutoRead(false), rig.servers)
                        .join();
            }
        };
        Rig.Pair pair = rig.pair(pausing, atServer);

        pair.child().writeAndFlush(bytes(0, 100));

        Await.until("it has read", () -> pausing.received() > 0);
        Await.assertStays(() -> assertThat(pausing.received()).isEqualTo(10));
    }

    @Test
    void aChannelThatChoosesAnotherProviderAfterItsRegistrationGetsRegisteredMemory() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp");

        Channel client = rig.connect(
                rig.listen(new Echo()),
                Rig.each(channel -> channel.config().setOption(RdmaChannelOption.PROVIDERS, "tcp")));

        assertThat(client.alloc()).isSameAs(RdmaByteBufAllocator.DEFAULT);
    }
}
