package dev.nettyrdma.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRegion.Access;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.RdmaWriteEvent;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Regions;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.NotYetConnectedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads and writes of a peer's memory, and their order against the stream. */
class OneSidedTest {
    @AutoClose
    private final Rig rig = new Rig(2, Environment.config().build());

    private final Recorder client = new Recorder();
    private final Notices owner = new Notices();
    private Rig.Pair pair;

    /** Records each write notice, with the number of stream bytes read before it, and whether its data had landed. */
    static final class Notices extends Recorder {
        final List<String> seen = new CopyOnWriteArrayList<>();

        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            if (event instanceof RdmaWriteEvent write) {
                boolean landed = Pattern.matches(
                        Regions.view(write.region()).slice((int) write.offset(), write.length()), write.offset());
                seen.add(write.notice() + "@" + received() + (landed ? "" : " early"));
            }
        }
    }

    @BeforeEach
    void connect() throws Exception {
        pair = rig.pair(client, owner);
    }

    private RdmaRemoteRegion share(RdmaRegion region) throws Exception {
        return Regions.share(region, pair.child(), client);
    }

    private static ByteBuf empty(String kind) {
        return switch (kind) {
            case "ours" -> RdmaByteBufAllocator.DEFAULT.directBuffer(16);
            case "netty's" -> ByteBufAllocator.DEFAULT.directBuffer(16);
            case "heap" -> Unpooled.buffer(16);
            default -> ByteBufAllocator.DEFAULT.compositeDirectBuffer();
        };
    }

    @ParameterizedTest
    @ValueSource(strings = {"ours", "netty's", "heap", "composite"})
    void everyKindOfBufferIsReadIntoAndWrittenFrom(String kind) throws Exception {
        int large = Environment.SLOWDOWN == 1 ? 20_000_000 : 1_200_000;
        RdmaRegion source = Regions.patterned(large + 7, Access.READ);
        RdmaRegion target = RdmaRegion.allocate(large + 8, Access.WRITE);
        RdmaRemoteRegion from = share(source);
        RdmaRemoteRegion to = share(target);
        long total = 0;

        for (int length : new int[] {0, 1, 4096, 200_000, large}) {
            ByteBuf buffer = empty(kind).writeByte(42);
            Await.success(pair.client().readRemote(from, 7, buffer, length));
            assertThat(buffer.readByte()).isEqualTo((byte) 42);
            assertThat(buffer.readableBytes()).isEqualTo(length);
            assertThat(Pattern.matches(buffer, 7)).isTrue();

            Await.success(pair.client().writeRemote(to, 7, buffer));
            assertThat(buffer.refCnt()).isZero();
            assertThat(Pattern.matches(Regions.view(target).slice(7, length), 7))
                    .isTrue();
            assertThat(Regions.view(target).getByte(6) | Regions.view(target).getByte(7 + length))
                    .isZero();
            total += length;
        }

        assertThat(rig.clients.stats().oneSidedBytesRead()).isEqualTo(total);
        assertThat(rig.clients.stats().oneSidedBytesWritten()).isEqualTo(total);
        assertThat(owner.received()).isZero();
        assertThat(owner.seen).isEmpty();
    }

    /**
     * Alternates stream writes with remote writes, without waiting, and returns the notices that the owner must see.
     */
    private List<String> interleave(RdmaChannel channel, RdmaRemoteRegion remote, int rounds) {
        List<String> expected = new ArrayList<>();
        Random random = new Random(7);
        long streamed = 0;
        for (int round = 0; round < rounds; round++) {
            int bytes = random.nextInt(3) == 0 ? 0 : random.nextInt(random.nextBoolean() ? 100 : 100_000);
            channel.writeAndFlush(Pattern.bytes(channel.alloc(), streamed, bytes));
            streamed += bytes;
            channel.writeRemote(
                    remote,
                    round * 10_000L,
                    Pattern.bytes(channel.alloc(), round * 10_000L, 1 + random.nextInt(10_000)),
                    round);
            expected.add(round + "@" + streamed);
        }
        return expected;
    }

    @ParameterizedTest
    @ValueSource(strings = {"reading", "paused", "sized reads", "both ends moved"})
    void noticesKeepTheirPlaceAmongTheBytes(String how) throws Exception {
        int rounds = Environment.SLOWDOWN == 1 ? 400 : 60;
        if (how.equals("both ends moved")) {
            for (RdmaChannel channel : List.of(pair.client(), pair.child())) {
                Await.success(channel.deregister());
                Await.success(rig.own(new RdmaEventLoopGroup(1)).register(channel));
            }
        } else if (how.equals("sized reads")) {
            pair.child().config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(3000));
        }
        RdmaRemoteRegion remote = share(RdmaRegion.allocate(rounds * 10_000L, Access.WRITE));
        Rig.onLoop(pair.child(), () -> pair.child().config().setAutoRead(!how.equals("paused")));

        List<String> expected = interleave(pair.client(), remote, rounds);
        if (how.equals("paused")) {
            Await.assertStays(() -> assertThat(owner.seen).isEmpty());
            pair.child().config().setAutoRead(true);
        }

        Await.until("every notice has come", () -> owner.seen.size() == rounds);
        assertThat(owner.seen).isEqualTo(expected);
    }

    @Test
    void callsOnAMovedChannelWaitForTheLoopThatItLeft() throws Exception {
        RdmaRegion region = RdmaRegion.allocate(100, Access.WRITE);
        RdmaRemoteRegion remote = share(region);
        RdmaChannel moved = pair.client();
        CompletableFuture<Void> busy = new CompletableFuture<>();
        Await.success(moved.deregister());
        moved.eventLoop().submit(() -> Await.result(busy));

        Future<?> exposed;
        Future<?> written;
        try {
            rig.own(new RdmaEventLoopGroup(1)).register(moved);
            exposed = moved.expose(RdmaRegion.allocate(100, Access.READ));
            written = moved.writeRemote(remote, 0, Pattern.bytes(moved.alloc(), 0, 100));
            Rig.onLoop(moved, () -> {});
        } finally {
            busy.complete(null);
        }

        Await.success(exposed);
        Await.success(written);
        assertThat(Pattern.matches(Regions.view(region), 0)).isTrue();
    }

    @Test
    void theNewLoopCanWriteRemotelyBeforeItHasRegisteredTheChannel() throws Exception {
        RdmaRegion region = RdmaRegion.allocate(100, Access.WRITE);
        RdmaRemoteRegion remote = share(region);
        RdmaChannel moved = pair.client();
        Await.success(moved.deregister());
        RdmaEventLoopGroup next = rig.own(new RdmaEventLoopGroup(1));
        CompletableFuture<Void> moving = new CompletableFuture<>();
        Future<ChannelFuture> written = next.submit(() -> {
            Await.result(moving);
            return moved.writeRemote(remote, 0, Pattern.bytes(moved.alloc(), 0, 100));
        });
        next.register(moved);
        moving.complete(null);

        Await.success(Await.success(written).getNow());
        assertThat(Pattern.matches(Regions.view(region), 0)).isTrue();
    }

    @Test
    void bytesFlushedAfterAWriteFindItInPlace() throws Exception {
        int blocks = 100;
        RdmaRegion region = RdmaRegion.allocate(blocks * 20_000L, Access.WRITE);
        RdmaRemoteRegion remote = share(region);
        List<Boolean> landed = new CopyOnWriteArrayList<>();
        ChannelInboundHandlerAdapter checker = new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext ctx, Object message) {
                for (int left = ((ByteBuf) message).readableBytes(); left > 0; left--) {
                    int offset = landed.size() * 20_000;
                    landed.add(Pattern.matches(Regions.view(region).slice(offset, 20_000), offset));
                }
                ctx.fireChannelRead(message);
            }
        };
        Rig.onLoop(pair.child(), () -> pair.child().pipeline().addFirst(checker));

        Rig.onLoop(pair.client(), () -> {
            for (int block = 0; block < blocks; block++) {
                pair.client()
                        .writeRemote(
                                remote,
                                block * 20_000L,
                                Pattern.bytes(pair.client().alloc(), block * 20_000L, 20_000));
                pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), block, 1));
            }
        });

        owner.awaitBytes(blocks);
        assertThat(landed).hasSize(blocks).containsOnly(true);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPausedReaderHoldsNoMoreNoticesThanItsWindow(boolean moved) throws Exception {
        rig.server.childOption(ChannelOption.SO_RCVBUF, 4096).childOption(ChannelOption.AUTO_READ, false);
        Recorder peer = new Recorder();
        Notices slow = new Notices();
        Rig.Pair narrow = rig.pair(peer, slow);
        if (moved) {
            Await.success(narrow.child().deregister());
            Await.success(rig.own(new RdmaEventLoopGroup(1)).register(narrow.child()));
        }
        RdmaRemoteRegion remote = Regions.share(RdmaRegion.allocate(1, Access.WRITE), narrow.child(), peer);

        narrow.child().read();
        List<ChannelFuture> writes = IntStream.range(0, 200)
                .mapToObj(i -> narrow.client().writeRemote(remote, 0, Unpooled.EMPTY_BUFFER, i))
                .toList();
        Await.success(writes.get(4096 / 32 - 1));
        Await.until("the one read has had its notice", () -> !slow.seen.isEmpty());
        Await.assertStays(() -> {
            assertThat(slow.seen).hasSize(1);
            assertThat(writes.get(4096 / 32 + 1).isDone()).isFalse();
        });

        narrow.child().config().setAutoRead(true);
        Await.until("every notice has come", () -> slow.seen.size() == 200);
    }

    @Test
    void aBadRangeOrRightFailsLocallyAndLeavesTheChannelOpen() throws Exception {
        RdmaRemoteRegion readable = share(Regions.patterned(100, Access.READ));
        RdmaRemoteRegion writable = share(RdmaRegion.allocate(100, Access.WRITE));
        RdmaChannel channel = pair.client();
        ByteBuf target = Unpooled.buffer();
        ByteBuf source = channel.alloc().buffer().writeLong(1);

        assertThat(Await.failure(channel.readRemote(writable, 0, target, 1))).hasMessageContaining("not readable");
        assertThat(Await.failure(channel.writeRemote(readable, 0, source.retain())))
                .hasMessageContaining("not writable");
        for (long offset : new long[] {-1, 93, Long.MAX_VALUE, Long.MIN_VALUE}) {
            assertThat(Await.failure(channel.readRemote(readable, offset, target, 8)))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThat(Await.failure(channel.writeRemote(writable, offset, source.retain())))
                    .hasMessageContaining("outside the region of 100");
        }
        assertThat(Await.failure(channel.readRemote(readable, 0, target, -1)))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(Await.failure(channel.readRemote(readable, 0, target.asReadOnly(), 1)))
                .hasMessageContaining("read-only");
        RdmaChannel other = rig.pair(new Recorder(), new Recorder()).client();
        assertThat(Await.failure(other.readRemote(readable, 0, target, 1))).hasMessageContaining("another channel");

        Await.success(channel.readRemote(readable, 92, target, 8));
        assertThat(Pattern.matches(target, 92)).isTrue();
        assertThat(new RdmaChannel().writeRemote(writable, 0, source.retain()).cause())
                .isInstanceOf(NotYetConnectedException.class);
        assertThat(new RdmaChannel().expose(RdmaRegion.allocate(1, Access.READ)).cause())
                .isInstanceOf(NotYetConnectedException.class);
        assertThat(source.release()).isTrue();
        assertThat(target.release()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"key, true", "key, false", "right, true", "length, true", "length, false"})
    void aForgeryFailsTouchesNothingAndResetsThatChannelAlone(String field, boolean writes) throws Exception {
        RdmaRegion region = RdmaRegion.allocate(4096, field.equals("right") ? Access.READ : Access.READ_WRITE);
        ByteBuf encoded =
                share(region).encode(Unpooled.wrappedBuffer(new byte[64]).clear());
        List<Recorder> neighbours = List.of(new Recorder(), new Recorder());
        List<Rig.Pair> others =
                List.of(rig.pair(neighbours.get(0), new Recorder()), rig.pair(neighbours.get(1), new Recorder()));
        switch (field) {
            case "key" -> encoded.setByte(33, encoded.getByte(33) ^ 0x55);
            case "right" -> encoded.setByte(1, 3);
            default -> encoded.setLong(18, 1 << 20);
        }
        RdmaRemoteRegion forged = RdmaRemoteRegion.decode(encoded);
        long offset = field.equals("length") ? 4000 : 0;
        ByteBuf buffer = Pattern.bytes(pair.client().alloc(), 0, 1000);

        Throwable failure = Await.failure(
                writes
                        ? pair.client().writeRemote(forged, offset, buffer.retain(), 1)
                        : pair.client().readRemote(forged, offset, buffer, 1000));

        assertThat(failure).hasMessageContaining("Connection reset").hasMessageContaining("A key or a range");
        assertThat(client.awaitFailure()).hasMessageContaining("reset");
        assertThat(owner.awaitFailure()).hasMessageContaining("reset");
        assertThat(Regions.isZero(region)).isTrue();
        assertThat(owner.seen).isEmpty();
        assertThat(buffer.readableBytes()).isEqualTo(1000);
        assertThat(buffer.release()).isTrue();
        for (int i = 0; i < others.size(); i++) {
            ByteBuf target = Unpooled.buffer();
            Await.success(others.get(i)
                    .client()
                    .readRemote(Regions.share(region, others.get(i).child(), neighbours.get(i)), 0, target, 10));
            target.release();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"client closes", "client aborts", "owner closes", "owner aborts", "client's loop ends"})
    void closingSettlesEveryOperationInFlight(String how) throws Exception {
        int length = 256 << 10;
        RdmaRegion region = Regions.patterned(length, Access.READ_WRITE);
        RdmaRemoteRegion remote = share(region);
        RdmaChannel closer = how.startsWith("client") ? pair.client() : pair.child();
        closer.config().setSoLinger(how.endsWith("aborts") ? 0 : -1);
        List<ByteBuf> buffers = new ArrayList<>();
        List<ChannelFuture> futures = new ArrayList<>();
        for (int i = 0; i < 60; i++) {
            buffers.add(i % 2 == 0 ? empty(i % 4 == 0 ? "ours" : "netty's") : Pattern.bytes(closer.alloc(), 0, length));
        }

        Rig.onLoop(pair.client(), () -> {
            for (ByteBuf buffer : buffers) {
                futures.add(
                        buffer.isReadable()
                                ? pair.client().writeRemote(remote, 0, buffer.retain())
                                : pair.client().readRemote(remote, 0, buffer, length));
            }
            if (how.endsWith("ends")) {
                rig.clients.shutdownGracefully(0, 5, TimeUnit.SECONDS);
            } else {
                closer.close();
            }
        });

        for (int i = 0; i < futures.size(); i++) {
            if (Await.done(futures.get(i)).isSuccess()) {
                assertThat(buffers.get(i).readableBytes()).isEqualTo(length);
                assertThat(Pattern.matches(buffers.get(i), 0)).isTrue();
            } else {
                assertThat(futures.get(i).cause()).isInstanceOf(IOException.class);
            }
            assertThat(buffers.get(i).release()).isTrue();
        }
        Await.success(region.revoke());
    }

    @Test
    void noByteOvertakesAWriteThatACloseGaveUp() throws Exception {
        RdmaRemoteRegion remote = share(RdmaRegion.allocate(1, Access.WRITE));
        List<ChannelFuture> last = new ArrayList<>();

        Rig.onLoop(pair.client(), () -> {
            for (int i = 0; i < 100; i++) {
                last.add(pair.client().writeRemote(remote, 0, Unpooled.wrappedBuffer(new byte[1])));
            }
            last.add(pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 5)));
            pair.client().close();
        });

        assertThat(Await.failure(last.get(99))).isInstanceOf(ClosedChannelException.class);
        assertThat(Await.failure(last.get(100))).isInstanceOf(ClosedChannelException.class);
        owner.awaitCleanEnd(0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMappedFileCanBeReadWhereTheKernelAllowsIt(boolean readOnly, @TempDir Path directory) throws Exception {
        ByteBuf bytes = Pattern.append(Unpooled.wrappedBuffer(new byte[50_000]).clear(), 0, 50_000);
        Path file = Files.write(directory.resolve("blocks"), bytes.array());
        try (Arena arena = Arena.ofShared();
                FileChannel open = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemorySegment mapped = open.map(
                    readOnly ? FileChannel.MapMode.READ_ONLY : FileChannel.MapMode.PRIVATE, 0, open.size(), arena);
            RdmaRegion region = RdmaRegion.wrap(mapped, Access.READ);

            Throwable refusal = Await.done(pair.child().expose(region)).cause();
            if (refusal != null && readOnly && Environment.PROVIDER.equals("verbs")) {
                assertThat(refusal).hasMessageContaining("A private mapping always works");
            } else {
                Await.success(pair.client().readRemote(share(region), 100, bytes.clear(), 49_900));
                assertThat(Pattern.matches(bytes, 100) && bytes.readableBytes() == 49_900)
                        .isTrue();
            }
            Await.success(region.revoke());
        }
        assertThat(pair.client().isActive()).isTrue();
    }

    @Test
    void whatCannotBeARegionOrADescriptorIsRefused() throws Exception {
        assertThatThrownBy(() -> RdmaRegion.allocate(0, Access.READ)).hasMessageContaining("1 or more");
        assertThatThrownBy(() -> RdmaRegion.wrap(MemorySegment.ofArray(new byte[8]), Access.READ))
                .hasMessageContaining("heap");
        assertThatThrownBy(() -> RdmaRegion.wrap(Arena.ofAuto().allocate(8).asReadOnly(), Access.WRITE))
                .hasMessageContaining("read-only");
        try (Arena confined = Arena.ofConfined()) {
            assertThatThrownBy(() -> RdmaRegion.wrap(confined.allocate(8), Access.READ))
                    .hasMessageContaining("Arena.ofShared()");
        }
        ByteBuf junk = Unpooled.wrappedBuffer(new byte[RdmaRemoteRegion.ENCODED_LENGTH]);
        assertThatThrownBy(() -> RdmaRemoteRegion.decode(junk)).hasMessageContaining("not a remote region");
        assertThatThrownBy(() -> RdmaRemoteRegion.decode(junk.slice(0, 5))).hasMessageContaining("there are 5");
        assertThat(junk.readerIndex()).isZero();

        RdmaRemoteRegion remote = share(RdmaRegion.allocate(9, Access.READ));
        assertThat(RdmaRemoteRegion.decode(remote.encode(junk.clear())))
                .isEqualTo(remote)
                .hasToString("RdmaRemoteRegion(9 bytes, readable)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"socket", "shm"})
    void otherProvidersRefuseByName(String provider) throws Exception {
        try (Rig other = new Rig(1, RdmaConfig.builder().providers(provider).build())) {
            RdmaChannel channel = other.pair(new Recorder(), new Recorder()).client();
            ByteBuf source = channel.alloc().buffer().writeByte(1);

            assertThat(Await.failure(channel.expose(RdmaRegion.allocate(1, Access.READ))))
                    .isInstanceOf(UnsupportedOperationException.class)
                    .hasMessageContaining("this channel is on " + provider);
            assertThat(Await.failure(channel.writeRemote(share(RdmaRegion.allocate(1, Access.WRITE)), 0, source)))
                    .isInstanceOf(UnsupportedOperationException.class);
            assertThat(source.refCnt()).isZero();
            assertThat(channel.isActive()).isTrue();
        }
    }
}
