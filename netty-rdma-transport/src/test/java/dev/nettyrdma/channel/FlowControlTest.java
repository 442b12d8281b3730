package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Auto-read, windows and writability. */
class FlowControlTest {
    private static final int KIB = 1 << 10;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder reader = new Recorder();

    @Test
    void aWriteOf256KibCompletesWhileThePeerIsNotReading() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        Rig.Pair pair = rig.pair(new Recorder(), reader);

        Await.success(pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 256 * KIB)));

        assertThat(reader.received()).isZero();
        pair.child().config().setAutoRead(true);
        reader.awaitBytes(256 * KIB);
    }

    @Test
    void aPausedReaderStopsItsWriterAtTheWindow() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false).childOption(ChannelOption.SO_RCVBUF, 100 * KIB);
        BlockingQueue<Boolean> writability = new LinkedBlockingQueue<>();
        Rig.Pair pair = rig.pair(
                new ChannelInboundHandlerAdapter() {
                    @Override
                    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
                        writability.add(ctx.channel().isWritable());
                    }
                },
                reader);
        RdmaChannel client = pair.client();

        ChannelPromise write = client.newPromise();
        Rig.onLoop(client, () -> client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1024 * KIB), write));
        Await.until("the window is full", () -> rig.servers.stats().bytesReceivedCopied() == 100 * KIB);
        Await.assertStays(() -> assertThat(write.isDone()).isFalse());
        assertThat(rig.clients.stats().bytesSentInPlace()).isEqualTo(100 * KIB);
        assertThat(rig.clients.stats().creditStalls()).isPositive();
        assertThat(writability).containsExactly(false);

        pair.child().config().setAutoRead(true);
        Await.success(write);
        reader.awaitBytes(1024 * KIB);
        Await.until("the channel is writable again", () -> writability.size() == 2);
        assertThat(writability).containsExactly(false, true);
    }

    @Test
    void aWindowCanBeOpenedOnALiveConnection() throws Exception {
        rig.server.childOption(ChannelOption.AUTO_READ, false).option(ChannelOption.SO_RCVBUF, 8 * KIB);
        Rig.Pair pair = rig.pair(new Recorder(), reader);
        ChannelFuture write =
                pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 64 * KIB));
        Await.assertStays(() -> assertThat(write.isDone()).isFalse());

        pair.child().config().setReceiveBufferSize(64 * KIB);

        Await.success(write);
    }

    @Test
    void aReadFromBeforeTheConnectStaysPending() throws Exception {
        InetSocketAddress server =
                rig.listen(Rig.each(child -> child.writeAndFlush(Pattern.bytes(child.alloc(), 0, 9))));
        rig.client.option(ChannelOption.AUTO_READ, false);

        rig.connect(server, Rig.each(client -> client.pipeline().addLast(reader).read()));

        reader.awaitBytes(9);
    }

    @Test
    void aPausedListenerLetsItsBacklogConnectAndFiresOneChildForEachRead() throws Exception {
        List<Recorder> readers = new CopyOnWriteArrayList<>();
        Channel listener = Await.success(new ServerBootstrap()
                        .group(
                                rig.servers,
                                rig.own(new RdmaEventLoopGroup(
                                        1, Environment.config().build())))
                        .channel(RdmaServerChannel.class)
                        .option(ChannelOption.AUTO_READ, false)
                        .option(ChannelOption.SO_BACKLOG, 2)
                        .childHandler(Rig.each(child -> {
                            readers.add(new Recorder());
                            child.pipeline().addLast(readers.getLast());
                        }))
                        .bind(Environment.anyPort()))
                .channel();
        List<ChannelFuture> connects = IntStream.range(0, 4)
                .mapToObj(i -> rig.tryConnect(listener.localAddress()))
                .toList();
        connects.forEach(connect -> connect.addListener(connected -> connect.channel()
                .writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 256 * KIB))
                .addListener(ChannelFutureListener.CLOSE)));
        Await.until(
                "two have come and gone",
                () -> connects.stream()
                                .filter(connect -> !connect.channel().isOpen())
                                .count()
                        == 2);
        Await.assertStays(() -> {
            assertThat(connects).filteredOn(Future::isDone).hasSize(2);
            assertThat(readers).isEmpty();
        });

        listener.read();
        Await.until(
                "a third has connected",
                () -> connects.stream().filter(Future::isDone).count() == 3);
        Await.until("the child's own loop has set it up", () -> !readers.isEmpty());
        assertThat(readers).hasSize(1);

        listener.config().setAutoRead(true);
        Await.until("all are accepted", () -> readers.size() == 4);
        for (Recorder each : readers) {
            each.awaitCleanEnd(256 * KIB);
        }
    }

    @Test
    void handlersMayWriteReadAndCloseFromWithinEveryCallback() throws Exception {
        int count = Environment.scaled(10_000);
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        Recorder stepper = new Recorder() {
            @Override
            public void channelActive(ChannelHandlerContext ctx) {
                ctx.read();
            }

            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                ctx.writeAndFlush(buffer).addListener(written -> ctx.read());
            }
        };
        Recorder echoes = new Recorder() {
            @Override
            public void channelReadComplete(ChannelHandlerContext ctx) {
                if (received() == 100L * count) {
                    ctx.close();
                    ctx.close();
                }
            }
        };
        RdmaChannel client = rig.pair(echoes, stepper).client();

        writeInListeners(client, 0, count);

        echoes.awaitCleanEnd(100L * count);
        stepper.awaitCleanEnd(100L * count);
    }

    private static void writeInListeners(Channel channel, int number, int count) {
        if (number < count) {
            channel.writeAndFlush(Pattern.bytes(channel.alloc(), 100L * number, 100))
                    .addListener(written -> writeInListeners(channel, number + 1, count));
        }
    }

    @Test
    void aReadIsNotLostToAnEarlierPauseFromAnotherThread() throws Exception {
        Rig.Pair pair = rig.pair(new Recorder(), reader);
        RdmaChannel child = pair.child();

        Rig.onLoop(child, () -> {
            CompletableFuture.runAsync(() -> child.config().setAutoRead(false)).join();
            child.read();
        });
        Rig.onLoop(child, () -> pair.client().writeAndFlush(Pattern.bytes(child.alloc(), 0, 10)));

        reader.awaitBytes(10);
    }
}
