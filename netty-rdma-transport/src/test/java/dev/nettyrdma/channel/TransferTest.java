package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.MixedWriter;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelProgressiveFuture;
import io.netty.channel.ChannelProgressiveFutureListener;
import io.netty.channel.ChannelProgressivePromise;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every byte arrives, at the cost in sends and copies that the design promises. */
class TransferTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    @Test
    void aNumberedPingPongTakesOneSendForEachLeg() throws Exception {
        int rounds = Environment.scaled(40_000);
        Recorder pinger = new Recorder() {
            private long sent = 64;

            @Override
            public void channelReadComplete(ChannelHandlerContext ctx) {
                if (received() == sent && sent < 64L * rounds) {
                    ctx.writeAndFlush(Pattern.bytes(ctx.alloc(), sent, 64));
                    sent += 64;
                }
            }
        };
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0); // An idle moment must not add a beat.
        RdmaChannel client = rig.pair(pinger, new Echo()).client();

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 64));
        pinger.awaitBytes(64L * rounds);

        assertThat(client.provider()).isEqualTo(Environment.PROVIDER);
        assertThat(rig.clients.stats().sends()).isEqualTo(rounds);
        int offersOfAddresses = Environment.MOVES ? 1 : 0;
        assertThat(rig.servers.stats().sends()).isEqualTo(rounds + offersOfAddresses);
    }

    @Test
    void everyKindOfMessageArrivesAtEverySizeBothWaysAtOnce(@TempDir Path directory) throws Exception {
        List<Integer> sizes = new ArrayList<>(List.of(0, 1, 15, 16, 17, MIB, 2 * MIB + 1, 16 * MIB));
        for (int threshold : new int[] {4144, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 131_120, 524_336}) {
            sizes.addAll(List.of(threshold - 1, threshold, threshold + 1));
        }
        Recorder atClient = new Recorder();
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(atClient, atServer);
        MixedWriter up = new MixedWriter(pair.client(), directory);
        MixedWriter down = new MixedWriter(pair.child(), directory);
        Random random = new Random(2);
        List<ChannelFuture> writes = new ArrayList<>();

        for (MixedWriter.Kind kind : MixedWriter.Kind.values()) {
            Collections.shuffle(sizes, random);
            for (int size : sizes) {
                // To save time, the guest sends the largest size only as a composite, which is
                // partly sent in place and partly copied.
                if (size < 16 * MIB || Environment.SLOWDOWN == 1 || kind == MixedWriter.Kind.COMPOSITE) {
                    writes.add(up.write(kind, size));
                    writes.add(down.write(kind, size));
                }
                if (random.nextBoolean()) {
                    pair.client().flush();
                    pair.child().flush();
                }
            }
        }
        pair.client().flush();
        pair.child().flush();

        atServer.awaitBytes(up.written());
        atClient.awaitBytes(down.written());
        for (ChannelFuture write : writes) {
            Await.success(write);
        }
    }

    @Test
    void aLargeBufferIsSentAndDeliveredWithNoCopy() throws Exception {
        assumeFalse(Environment.CONNECTIONLESS, "the short end of a buffer is copied out of its small frame");
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();
        int size = 96 << 10;
        long offset = 0;
        // The first bytes go through the small slots of an idle connection.
        do {
            client.writeAndFlush(Pattern.bytes(client.alloc(), offset, size));
            offset += size;
            reader.awaitBytes(offset);
        } while (offset < 2L * size);
        long copied = rig.servers.stats().bytesReceivedCopied();
        long inPlace = rig.servers.stats().bytesReceivedInPlace();

        for (int i = 0; i < 20; i++, offset += size) {
            client.writeAndFlush(Pattern.bytes(client.alloc(), offset, size));
        }
        reader.awaitBytes(offset);

        assertThat(rig.clients.stats().bytesSentCopied()).isZero();
        assertThat(rig.clients.stats().bytesSentInPlace()).isEqualTo(offset);
        assertThat(rig.servers.stats().bytesReceivedCopied()).isEqualTo(copied);
        assertThat(rig.servers.stats().bytesReceivedInPlace()).isEqualTo(inPlace + 20L * size);
    }

    @Test
    void thePiecesOfACompositeAreGatheredTwoToASendWithTheirHeaders() throws Exception {
        assumeTrue(List.of("verbs", "tcp").contains(Environment.PROVIDER), "its frames are smaller than the pieces");
        int piece = Environment.PROVIDER.equals("verbs") ? 16 << 10 : 96 << 10;
        int header = 9;
        int count = 6;
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();
        RdmaStats stats = rig.clients.stats();

        // This takes more than one round, since the reader starts with small slots.
        Await.until("two pieces go in each send", () -> {
            long offset = reader.received();
            CompositeByteBuf frames = client.alloc().compositeDirectBuffer();
            for (int i = 0; i < count; i++, offset += header + piece) {
                frames.addComponent(true, Pattern.bytes(client.alloc(), offset, header));
                frames.addComponent(true, Pattern.bytes(client.alloc(), offset + header, piece));
            }
            long sends = stats.sends();
            long copied = stats.bytesSentCopied();
            Await.success(client.writeAndFlush(frames));
            reader.awaitBytes(offset);
            assertThat(stats.bytesSentCopied() - copied).isEqualTo((long) count * header);
            return stats.sends() - sends == count / 2;
        });
    }

    @Test
    void theComponentsBehindASliceAreSentInPlace() throws Exception {
        assumeTrue(List.of("verbs", "tcp").contains(Environment.PROVIDER), "its frames are smaller than the pieces");
        int large = 96 << 10;
        int small = 100;
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();

        Rig.onLoop(client, () -> {
            CompositeByteBuf whole = client.alloc().compositeDirectBuffer();
            whole.addComponent(true, Pattern.append(client.alloc().buffer().writeZero(small), 0, large));
            whole.addComponent(true, Pattern.bytes(client.alloc(), large, small));
            whole.addComponent(true, Pattern.bytes(client.alloc(), large + small, large));
            client.writeAndFlush(whole.slice(small, 2 * large + small));
        });
        reader.awaitBytes(2 * large + small);

        assertThat(rig.clients.stats().bytesSentCopied()).isEqualTo(small);
    }

    @Test
    void aReplyOf64KibIsSentInPlace() throws Exception {
        assumeTrue(List.of("verbs", "tcp").contains(Environment.PROVIDER), "its frames are smaller");
        int size = 64 << 10;
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(reader, new Echo()).client();

        // This takes more than one round, since both ends start with small slots.
        Await.until("an echo copies nothing", () -> {
            long offset = reader.received();
            long inPlace = rig.servers.stats().bytesSentInPlace();
            client.writeAndFlush(Pattern.bytes(client.alloc(), offset, size));
            reader.awaitBytes(offset + size);
            return rig.servers.stats().bytesSentInPlace() - inPlace == size;
        });
        assertThat(reader.errors).isEmpty();
    }

    @Test
    void aBufferFromAnApplicationThreadIsSentInPlaceByFourLoops() throws Exception {
        try (Rig wide = new Rig(4, Environment.config().build())) {
            List<Recorder> readers = List.of(new Recorder(), new Recorder(), new Recorder(), new Recorder());
            List<Channel> clients = new ArrayList<>();
            for (Recorder reader : readers) {
                clients.add(wide.pair(new Recorder(), reader).client());
            }
            ByteBuf shared = Pattern.bytes(RdmaByteBufAllocator.DEFAULT, 0, MIB);

            List<ChannelFuture> writes = clients.stream()
                    .map(client -> client.writeAndFlush(shared.retainedDuplicate()))
                    .toList();
            for (ChannelFuture write : writes) {
                Await.success(write);
            }
            shared.setZero(0, MIB); // Once the writes have completed, no loop may still be reading it.

            assertThat(shared.release()).isTrue();
            for (Recorder reader : readers) {
                reader.awaitBytes(MIB);
            }
            assertThat(clients.stream().map(Channel::eventLoop).distinct()).hasSize(4);
            assertThat(wide.clients.stats().bytesSentInPlace()).isEqualTo(Environment.sentInPlace(4L * MIB));
            assertThat(wide.clients.stats().bytesSentCopied()).isEqualTo(4L * MIB - Environment.sentInPlace(4L * MIB));
        }
    }

    @Test
    void nettysLargeBufferIsSentInPlaceOnTcpUnlessSomeoneCouldMoveIt() throws Exception {
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();
        long inPlace = Environment.PROVIDER.equals("tcp") ? MIB : 0;

        client.writeAndFlush(MixedWriter.untracked(ByteBufAllocator.DEFAULT, 0, MIB));
        reader.awaitBytes(MIB);

        assertThat(rig.clients.stats().bytesSentInPlace()).isEqualTo(inPlace);

        // Growing a buffer moves its bytes, and the pool reuses their old place. A send from there would carry zeros.
        ByteBuf parent = MixedWriter.untracked(PooledByteBufAllocator.DEFAULT, MIB, MIB);
        Rig.onLoop(client, () -> {
            client.writeAndFlush(parent.retain());
            parent.capacity(3 * MIB).release();
            PooledByteBufAllocator.DEFAULT.directBuffer(MIB).writeZero(MIB).release();
        });
        reader.awaitBytes(2 * MIB);
        assertThat(rig.clients.stats().bytesSentInPlace()).isEqualTo(inPlace);
    }

    @Test
    void sixtyFourSmallFlushesInOneTurnCostTwoSends() throws Exception {
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();

        Rig.onLoop(client, () -> {
            for (int i = 0; i < 64; i++) {
                client.writeAndFlush(Pattern.bytes(client.alloc(), 64L * i, 64));
            }
        });
        reader.awaitBytes(64 * 64);

        assertThat(rig.clients.stats().sends()).isEqualTo(2);
    }

    @Test
    void theSteadyStateRegistersNothing() throws Exception {
        int size = 64 << 10;
        int rounds = 200;
        AtomicLong registrations = new AtomicLong();
        Recorder pinger = new Recorder() {
            private long sent = size;

            @Override
            public void channelReadComplete(ChannelHandlerContext ctx) {
                if (received() == sent && sent < (long) size * rounds) {
                    if (sent == (long) size * rounds / 2) {
                        registrations.set(rig.clients.stats().registrations());
                    }
                    ctx.writeAndFlush(Pattern.bytes(ctx.alloc(), sent, size));
                    sent += size;
                }
            }
        };
        RdmaChannel client = rig.pair(pinger, new Echo()).client();

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, size));
        pinger.awaitBytes((long) size * rounds);

        assertThat(rig.clients.stats().registrations()).isEqualTo(registrations.get());
    }

    @Test
    void manySmallWritesCanFollowOneSentInPlace() throws Exception {
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();
        int count = Environment.scaled(20_000);
        List<Integer> completed = new CopyOnWriteArrayList<>();

        Rig.onLoop(client, () -> {
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, MIB));
            for (int i = 0; i < count; i++) {
                int number = i;
                client.write(client.alloc().buffer().writeByte(0)).cancel(false);
                client.writeAndFlush(Pattern.bytes(client.alloc(), MIB + i, 1))
                        .addListener(written -> completed.add(number));
            }
        });

        reader.awaitBytes(MIB + count);
        Await.until("every promise has completed", () -> completed.size() == count);
        assertThat(completed).isSorted();
    }

    @Test
    void aProgressivePromiseCountsEveryByte() throws Exception {
        RdmaChannel client = rig.pair(new Recorder(), new Recorder()).client();
        List<Long> progress = new CopyOnWriteArrayList<>();
        ChannelProgressivePromise promise = client.newProgressivePromise();
        promise.addListener(new ChannelProgressiveFutureListener() {
            @Override
            public void operationProgressed(ChannelProgressiveFuture future, long done, long total) {
                progress.add(done);
            }

            @Override
            public void operationComplete(ChannelProgressiveFuture future) {}
        });

        Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 3 * MIB), promise));

        assertThat(progress).hasSizeGreaterThan(1).isSorted().endsWith(3L * MIB);
    }

    @Test
    void aReadBufferStartsAtZeroAndCanGrow() throws Exception {
        ByteBuf[] kept = new ByteBuf[1];
        Recorder keeper = new Recorder() {
            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                assertThat(buffer.readerIndex()).isZero();
                assertThat(buffer.alloc()).isSameAs(ctx.alloc());
                if (kept[0] == null && buffer.readableBytes() > (Environment.CONNECTIONLESS ? 4000 : 64 << 10)) {
                    kept[0] = buffer.writeZero(MIB);
                } else {
                    buffer.release();
                }
            }
        };
        rig.server.childOption(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT);
        RdmaChannel client = rig.pair(new Recorder(), keeper).client();

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, MIB));
        keeper.awaitBytes(MIB);

        assertThat(keeper.errors).isEmpty();
        assertThat(kept[0].readableBytes()).isGreaterThan(MIB);
        assertThat(kept[0].release()).isTrue();
    }

    @Test
    void aHeapArrayMayBeReusedAsSoonAsItIsWritten() throws Exception {
        Recorder reader = new Recorder();
        RdmaChannel client = rig.pair(new Recorder(), reader).client();
        byte[] array = new byte[100];

        Rig.onLoop(client, () -> {
            for (int offset = 0; offset < 1000; offset += array.length) {
                client.write(Pattern.append(Unpooled.wrappedBuffer(array).clear(), offset, array.length));
            }
            client.flush();
        });

        reader.awaitBytes(1000);
    }
}
