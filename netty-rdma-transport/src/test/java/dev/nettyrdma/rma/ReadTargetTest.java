package dev.nettyrdma.rma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Regions;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Several reads into one buffer, and buffers that the application misuses. */
class ReadTargetTest {
    private static final int LENGTH = 1 << 18;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder atClient = new Recorder();
    private final RdmaRegion region = Regions.patterned(LENGTH, RdmaRegion.Access.READ_WRITE);
    private RdmaChannel client;
    private RdmaChannel owner;
    private RdmaRemoteRegion remote;

    @BeforeEach
    void connect() throws Exception {
        Rig.Pair pair = rig.pair(atClient, new Recorder());
        client = pair.client();
        owner = pair.child();
        remote = Regions.share(region, pair.child(), atClient);
    }

    @ParameterizedTest
    @CsvSource({
        "ours, 12, 4",
        "ours, 0, 4",
        "ours, 100, 65536",
        "netty's, 0, 65536",
        "heap, 262144, 65536",
        "heap, 0, 1"
    })
    void readsOfOneTaskAppendInTheOrderOfTheirCalls(String kind, int capacity, int length) throws Exception {
        ByteBuf target = switch (kind) {
            case "ours" -> RdmaByteBufAllocator.DEFAULT.directBuffer(capacity);
            case "netty's" -> ByteBufAllocator.DEFAULT.directBuffer(capacity);
            default -> Unpooled.buffer(capacity);
        };
        List<ChannelFuture> reads = new ArrayList<>();
        List<Integer> readableOnCompletion = new ArrayList<>();

        Rig.onLoop(client, () -> {
            for (int i = 0; i < 3; i++) {
                reads.add(client.readRemote(remote, (long) length * i, target, length)
                        .addListener(done -> readableOnCompletion.add(target.readableBytes())));
            }
        });

        for (ChannelFuture read : reads) {
            Await.success(read);
        }
        Await.nextTurn(client.eventLoop());
        assertThat(readableOnCompletion).containsExactly(length, 2 * length, 3 * length);
        assertThat(Pattern.matches(target, 0)).isTrue();
        assertThat(target.release()).isTrue();
    }

    @Test
    void aReadThatCannotFitFailsAlone() throws Exception {
        ByteBuf target = Unpooled.buffer(4, 10);
        List<ChannelFuture> reads = new ArrayList<>();

        Rig.onLoop(client, () -> {
            reads.add(client.readRemote(remote, 0, target, 6));
            reads.add(client.readRemote(remote, 100, target, 6));
            reads.add(client.readRemote(remote, 6, target, 4));
        });

        Await.success(reads.get(2));
        assertThat(reads.get(1).cause()).isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(target.readableBytes()).isEqualTo(10);
        assertThat(Pattern.matches(target, 0)).isTrue();
        assertThat(target.release()).isTrue();
    }

    @Test
    void anotherChannelIsRefusedUntilTheReadsHaveEnded() throws Exception {
        Recorder atSecond = new Recorder();
        Rig.Pair second = rig.pair(atSecond, new Recorder());
        RdmaRemoteRegion alsoRemote = Regions.share(region, second.child(), atSecond);
        ByteBuf target = Unpooled.buffer();
        List<ChannelFuture> reads = new ArrayList<>();

        Rig.onLoop(client, () -> {
            reads.add(client.readRemote(remote, 0, target, 4));
            reads.add(second.client().readRemote(alsoRemote, 4, target, 4));
        });

        assertThat(Await.failure(reads.get(1))).hasMessageContaining("another channel");
        Await.success(reads.get(0));
        Await.success(second.client().readRemote(alsoRemote, 4, target, 4));
        assertThat(Pattern.matches(target, 0)).isTrue();
        assertThat(target.release()).isTrue();
    }

    @Test
    void readsThatARevocationCancelsLeaveNoHole() throws Exception {
        RdmaRegion revoked = Regions.patterned(4, RdmaRegion.Access.READ);
        RdmaRemoteRegion gone = Regions.share(revoked, owner, atClient);
        ByteBuf target = Unpooled.buffer(4096);
        List<ChannelFuture> reads = new ArrayList<>();

        Await.success(client.eventLoop().submit(() -> {
            long sends = rig.servers.stats().sends();
            revoked.revoke();
            Await.until("the owner has asked", () -> rig.servers.stats().sends() > sends);
            while (reads.size() < 100) {
                reads.add(client.readRemote(gone, 0, target, 4));
            }
            return reads.add(client.readRemote(remote, 0, target, 4));
        }));

        Await.success(reads.getLast());
        assertThat(target.readableBytes())
                .isEqualTo(4 * reads.stream().filter(ChannelFuture::isSuccess).count());
        assertThat(target.release()).isTrue();
    }

    @Test
    void aTargetThatIsFreedTooEarlyFailsOnlyItsOwnRead() throws Exception {
        ByteBuf freed = Unpooled.buffer(4);
        ByteBuf kept = Unpooled.buffer(4);
        List<ChannelFuture> reads = new ArrayList<>();

        Rig.onLoop(client, () -> {
            reads.add(client.readRemote(remote, 0, freed, 4));
            reads.add(client.readRemote(remote, 0, kept, 4));
            freed.release(2);
        });

        assertThat(Await.failure(reads.get(0))).hasMessageContaining("released while in use");
        Await.success(reads.get(1));
        assertThat(Pattern.matches(kept, 0)).isTrue();
        assertThat(kept.release()).isTrue();
    }

    @Test
    void aTargetWhoseIndexWasMovedFailsTheRead() throws Exception {
        ByteBuf target = Unpooled.buffer(16);
        List<ChannelFuture> reads = new ArrayList<>();

        Rig.onLoop(client, () -> {
            reads.add(client.readRemote(remote, 0, target, 4));
            target.writeByte(1);
        });

        assertThat(Await.failure(reads.get(0))).hasMessageContaining("changed or released");
        assertThat(target.release()).isTrue();
    }

    @Test
    void aWriteWithNoRegionReleasesItsSource() throws Exception {
        ByteBuf source = Unpooled.buffer().writeByte(1);

        assertThat(Await.failure(client.writeRemote(null, 0, source))).isInstanceOf(NullPointerException.class);
        assertThat(source.refCnt()).isZero();
    }
}
