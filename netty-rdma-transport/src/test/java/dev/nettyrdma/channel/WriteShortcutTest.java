package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.PendingWriteQueue;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ChannelOutputShutdownException;
import io.netty.util.IllegalReferenceCountException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A write that follows a run of flushes skips Netty's outbound buffer. It must still behave as any other write. */
class WriteShortcutTest {
    private static final int SIZE = 10;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder reader = new Recorder();
    private RdmaChannel client;
    private long offset;

    @BeforeEach
    void connect() throws Exception {
        client = rig.pair(new Recorder(), reader).client();
    }

    /** Returns how many flushes precede the write under test. */
    int run() {
        return 3;
    }

    private ByteBuf next(int length) {
        offset += length;
        return Pattern.bytes(client.alloc(), offset - length, length);
    }

    /** Runs an action on the client's loop right after a run of small flushes, if any. */
    private <T> T afterARun(Callable<T> action) throws InterruptedException {
        return Await.success(client.eventLoop().submit(() -> {
                    for (int i = 0; i < run(); i++) {
                        client.writeAndFlush(next(SIZE));
                    }
                    assertThat(client)
                            .extracting("core")
                            .returns(true, core -> ((SocketChannelCore) core).takesWholeBuffers());
                    return action.call();
                }))
                .getNow();
    }

    @Test
    void anUnflushedWriteIsNotSentAndCountsAgainstWritability() throws Exception {
        long room = client.bytesBeforeUnwritable();
        ChannelFuture write = afterARun(() -> client.write(next(SIZE)));

        Await.until("it counts", () -> client.bytesBeforeUnwritable() < room);
        reader.awaitBytes((long) run() * SIZE);
        Await.assertStays(() -> {
            assertThat(reader.received()).isEqualTo((long) run() * SIZE);
            assertThat(write.isDone()).isFalse();
        });

        client.flush();
        reader.awaitBytes(offset);
        Await.success(write);
    }

    @Test
    void anUnflushedReplyCountsAndIsSentByALaterFlush() throws Exception {
        Recorder peer = new Recorder();
        Rig.Pair pair = rig.pair(
                new Recorder() {
                    @Override
                    public void channelReadComplete(ChannelHandlerContext ctx) {
                        ctx.write(Pattern.bytes(ctx.alloc(), 0, SIZE));
                    }
                },
                peer);
        long room = pair.client().bytesBeforeUnwritable();

        pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 1));
        Await.until("it counts", () -> pair.client().bytesBeforeUnwritable() < room);
        assertThat(peer.received()).isZero();

        pair.client().flush();
        peer.awaitBytes(SIZE);
    }

    @Test
    void aStreamFromOneTaskAfterAnotherIsSentWhileTheTasksGoOn() throws Exception {
        client.eventLoop().execute(new Runnable() {
            @Override
            public void run() {
                for (int i = 0; i < 20 && offset < 100; i++) {
                    client.writeAndFlush(next(1));
                }
                if (reader.received() < 100) {
                    client.eventLoop().execute(this);
                }
            }
        });

        reader.awaitBytes(100);
    }

    @Test
    void onTheLoopItCountsAtOnce() throws Exception {
        long room = client.bytesBeforeUnwritable();
        assertThat(afterARun(() -> client.write(next(SIZE)).channel().bytesBeforeUnwritable()))
                .isLessThan(room - SIZE);
    }

    @Test
    void aWritePastTheHighWaterMarkSaysSo() throws Exception {
        List<Boolean> changes = new CopyOnWriteArrayList<>();
        client.config().setWriteBufferWaterMark(new WriteBufferWaterMark(500, 1000));
        client.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelWritabilityChanged(ChannelHandlerContext ctx) {
                changes.add(ctx.channel().isWritable());
            }
        });
        afterARun(() -> client.writeAndFlush(next(990)));
        assertThat(changes).containsExactly(false, true);
    }

    @Test
    void aCancelledWriteIsNotSent() throws Exception {
        ByteBuf cancelled = client.alloc().buffer().writeZero(SIZE);
        afterARun(() -> {
            assertThat(client.write(cancelled.retain()).cancel(false)).isTrue();
            return client.flush().writeAndFlush(next(SIZE));
        });
        reader.awaitBytes(offset);
        assertThat(cancelled.release()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theEndOfTheOutputFailsAnUnflushedWrite(boolean half) throws Exception {
        ByteBuf unflushed = client.alloc().buffer().writeZero(SIZE);
        ChannelFuture write = afterARun(() -> {
            ChannelFuture future = client.write(unflushed.retain());
            ChannelFuture unused = half ? client.shutdownOutput() : client.close();
            return future;
        });
        assertThat(Await.failure(write))
                .isInstanceOf(half ? ChannelOutputShutdownException.class : ClosedChannelException.class);
        reader.awaitCleanEnd(offset);
        assertThat(unflushed.release()).isTrue();
    }

    @Test
    void aBufferReleasedBeforeItsFlushFailsItsWrite() throws Exception {
        ChannelFuture write = afterARun(() -> {
            ByteBuf buffer = Unpooled.directBuffer().writeZero(SIZE);
            ChannelFuture future = client.write(buffer);
            buffer.release();
            client.flush();
            return future;
        });
        assertThat(Await.failure(write)).hasRootCauseInstanceOf(IllegalReferenceCountException.class);
        reader.awaitBytes(offset);
    }

    @Test
    void whatAListenerFlushesWaitsForTheOtherListeners() throws Exception {
        List<String> order = new CopyOnWriteArrayList<>();
        afterARun(() -> {
            ChannelPromise second = client.newPromise().addListener(done -> order.add("second write"));
            ChannelPromise first = client.newPromise()
                    .addListener(done -> client.writeAndFlush(next(SIZE), second))
                    .addListener(done -> order.add("first write"));
            return client.writeAndFlush(next(SIZE), first);
        });
        reader.awaitBytes(offset);
        assertThat(order).containsExactly("first write", "second write");
    }

    @Test
    void aListenerInsideNettysFlushDoesNotOpenTheShortcut() throws Exception {
        List<String> order = new CopyOnWriteArrayList<>();
        ChannelPromise second = client.newPromise().addListener(done -> order.add("second write"));
        ChannelPromise first = client.newPromise()
                .addListener(done -> client.flush().writeAndFlush(next(SIZE), second))
                .addListener(done -> order.add("first write"));
        Rig.onLoop(client, () -> {
            client.writeAndFlush(next(SIZE));
            client.writeAndFlush(next(SIZE), first);
        });
        reader.awaitBytes(offset);
        assertThat(order).containsExactly("first write", "second write");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHandlerThatFlushesOnLosingWritabilityKeepsTheOrder(boolean writesFirst) throws Exception {
        client.config().setWriteBufferWaterMark(new WriteBufferWaterMark(1500, 2000));
        client.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            private boolean written;

            @Override
            public void channelWritabilityChanged(ChannelHandlerContext ctx) {
                if (writesFirst && !written) {
                    written = true;
                    ctx.write(next(SIZE));
                }
                ctx.flush();
            }
        });
        afterARun(() -> {
            PendingWriteQueue elsewhere = new PendingWriteQueue(client);
            elsewhere.add(Unpooled.buffer().writeZero(1000), client.newPromise());
            client.write(next(1000));
            client.write(next(SIZE));
            client.writeAndFlush(next(SIZE));
            elsewhere.removeAndFailAll(new ClosedChannelException());
            return null;
        });
        reader.awaitBytes(offset);
    }

    @Test
    void aListenerCanFlushAndClose() throws Exception {
        afterARun(() -> client.writeAndFlush(next(SIZE), client.newPromise().addListener(done -> {
            client.writeAndFlush(next(SIZE));
            client.close();
        })));
        reader.awaitCleanEnd(offset);
    }

    @Test
    void anyMixArrivesInOrderAndCompletesInOrder() throws Exception {
        Random random = new Random(5);
        List<Long> completed = new ArrayList<>();
        List<Long> written = new ArrayList<>();
        for (int turn = 0; turn < Environment.scaled(400); turn++) {
            Rig.onLoop(client, () -> {
                for (int step = random.nextInt(100); step > 0; step--) {
                    writeAtRandom(random, written, completed);
                }
            });
        }
        Await.until(
                "every promise has completed",
                () -> Await.result(client.eventLoop().submit(() -> {
                    client.flush();
                    return completed.size() == written.size();
                })));
        reader.awaitBytes(offset);
        assertThat(completed).isEqualTo(written);
    }

    private void writeAtRandom(Random random, List<Long> written, List<Long> completed) {
        int length = random.nextInt(200) == 0 ? random.nextInt(100_000) : random.nextInt(100);
        ByteBuf buffer =
                random.nextInt(20) == 0 ? Unpooled.buffer() : client.alloc().buffer();
        Pattern.append(buffer, offset, length);
        offset += length;
        long number = written.size();
        written.add(number);
        client.write(buffer, client.newPromise().addListener(done -> {
            completed.add(done.isSuccess() ? number : -1);
            if (random.nextInt(10) == 0) {
                writeAtRandom(random, written, completed);
            }
        }));
        if (random.nextInt(10) > 0) {
            client.flush();
        }
    }
}
