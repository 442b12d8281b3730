package dev.nettyrdma.rma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRegion.Access;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Regions;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.util.concurrent.Future;
import java.lang.foreign.Arena;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Revoking a region, which ends every peer's access to it. */
class RevocationTest {
    @AutoClose
    private final Rig rig = new Rig(2, Environment.config().build());

    /** Writes to a region again and again, each write after the last has completed, until one fails. */
    private static void writeForEver(
            RdmaChannel channel, RdmaRemoteRegion remote, AtomicInteger done, List<Throwable> failures) {
        channel.writeRemote(remote, 0, Pattern.bytes(channel.alloc(), 0, (int) remote.length()), 1)
                .addListener(written -> {
                    if (written.isSuccess()) {
                        done.incrementAndGet();
                        writeForEver(channel, remote, done, failures);
                    } else {
                        failures.add(written.cause());
                    }
                });
    }

    @Test
    void nothingLandsOnceARegionOnEveryLoopIsRevoked() throws Exception {
        RdmaRegion region = RdmaRegion.allocate(Environment.SLOWDOWN == 1 ? 3 << 20 : 100_000, Access.WRITE);
        AtomicInteger done = new AtomicInteger();
        List<Throwable> failures = new CopyOnWriteArrayList<>();
        List<RdmaChannel> children = new CopyOnWriteArrayList<>();
        InetSocketAddress server = rig.listen(Rig.each(children::add));
        List<RdmaChannel> clients = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            Recorder recorder = new Recorder();
            clients.add(rig.connect(server, recorder));
            Await.until("the child is there", () -> children.size() == clients.size());
            RdmaRemoteRegion remote = Regions.share(region, children.getLast(), recorder);
            for (int depth = 0; depth < 8; depth++) {
                writeForEver(clients.getLast(), remote, done, failures);
            }
        }
        assertThat(children.stream().map(Channel::eventLoop).distinct()).hasSize(2);
        int before = done.get();
        Await.until("writes are landing", () -> done.get() > before + 10);

        Await.success(region.revoke());
        region.segment().fill((byte) 0);

        Await.until("every writer has been stopped", () -> failures.size() == 24);
        Await.assertStays(() -> assertThat(Regions.isZero(region)).isTrue());
        assertThat(failures).allSatisfy(cause -> assertThat(cause).hasMessageContaining("revoked"));
        assertThat(clients).allMatch(Channel::isActive);
        assertThat(Await.failure(children.getFirst().expose(region))).hasMessageContaining("revoked");
        Await.success(region.revoke());
    }

    @Test
    void aPeerThatDoesNotAnswerIsResetAtTheDeadlineAndNoOther() throws Exception {
        RdmaRegion region = RdmaRegion.allocate(100, Access.WRITE);
        Recorder client = new Recorder();
        Recorder owner = new Recorder();
        Rig.Pair pair = rig.pair(client, owner);
        Regions.share(region, pair.child(), client);
        Recorder bystander = new Recorder();

        Rig.Pair honest = rig.pair(bystander, new Recorder());

        Regions.share(region, honest.child(), bystander);
        assertThat(honest.child().eventLoop()).isSameAs(pair.child().eventLoop());
        assertThat(honest.client().eventLoop()).isNotSameAs(pair.client().eventLoop());
        CompletableFuture<Void> stalled = new CompletableFuture<>();
        CompletableFuture<Void> resume = new CompletableFuture<>();
        pair.client().eventLoop().execute(() -> {
            stalled.complete(null);
            resume.join();
        });
        Await.result(stalled);

        try {
            Future<Void> revoked = region.revoke();
            Await.assertStays(() -> assertThat(revoked.isDone()).isFalse());
            Await.success(region.revoke(Duration.ofMillis(50)));
            Await.success(revoked);
        } finally {
            resume.complete(null);
        }

        assertThat(owner.awaitFailure()).hasMessageContaining("did not let go of a revoked region");
        assertThat(honest.child().isActive()).isTrue();
    }

    @Test
    void aPausedReaderAndAHalfCloseDoNotHoldItUp() throws Exception {
        RdmaRegion region = RdmaRegion.allocate(100, Access.WRITE);
        rig.server.childOption(ChannelOption.AUTO_READ, false).childOption(ChannelOption.SO_RCVBUF, 4096);
        rig.client.option(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Recorder client = new Recorder();
        Rig.Pair pair = rig.pair(client, new Recorder());
        RdmaRemoteRegion remote = Regions.share(region, pair.child(), client);
        Await.success(pair.child().shutdownOutput());
        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 10_000));
        ChannelFuture stuck =
                pair.client().writeRemote(remote, 0, Pattern.bytes(pair.client().alloc(), 0, 100));

        Await.success(region.revoke());

        assertThat(Await.failure(stuck)).hasMessageContaining("revoked");
        assertThat(Regions.isZero(region)).isTrue();
        assertThat(pair.child().isActive()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void closingTheArenaTooEarlyResetsTheChannelAndCrashesNothing(boolean onLoop) throws Exception {
        Arena arena = Arena.ofShared();
        RdmaRegion region =
                RdmaRegion.wrap(arena.allocate(Environment.SLOWDOWN == 1 ? 3 << 20 : 200_000), Access.WRITE);
        Recorder client = new Recorder();
        Recorder owner = new Recorder();
        Rig.Pair pair = rig.pair(client, owner);
        AtomicInteger done = new AtomicInteger();
        List<Throwable> failures = new CopyOnWriteArrayList<>();
        writeForEver(pair.client(), Regions.share(region, pair.child(), client), done, failures);
        Await.until("writes are landing", () -> done.get() > 2);

        if (onLoop) {
            Rig.onLoop(pair.child(), arena::close);
        } else {
            arena.close();
        }

        owner.awaitEvent("inactive");
        assertThat(owner.errors).singleElement().asString().contains("arena was closed");
        Await.until("the writer has been stopped", () -> failures.size() == 1);
        Await.success(region.revoke());
    }

    @Test
    void aRegionIsUnpinnedByItsRevocationAndByTheEndOfItsLoop() throws Exception {
        int length = 16 << 20;
        Recorder client = new Recorder();
        Rig.Pair pair = rig.pair(client, new Recorder());
        RdmaStats stats = rig.servers.stats();
        long before = stats.pinnedMemory();
        RdmaRegion first = RdmaRegion.allocate(length, Access.READ);
        RdmaRegion second = RdmaRegion.allocate(length, Access.READ);
        Regions.share(first, pair.child(), client);
        Regions.share(second, pair.child(), client);
        int pinned = Environment.PROVIDER.equals("verbs") ? length : 0;
        assertThat(stats.pinnedMemory() - before).isCloseTo(2L * pinned, Offset.offset(length / 2L));

        Await.success(first.revoke());
        assertThat(stats.pinnedMemory() - before).isCloseTo(pinned, Offset.offset(length / 2L));

        Await.success(rig.servers.shutdownGracefully(0, 5, TimeUnit.SECONDS));
        assertThat(stats.pinnedMemory() - before).isLessThan(length / 2L);
        assertThat(second.revoke().isSuccess()).isTrue();
    }

    @Test
    void aRegionThatIsNeverRevokedIsFreedAfterItsChannels() throws Exception {
        Rig.Pair staying = rig.pair(new Recorder(), new Recorder());
        Rig.Pair pair = rig.pair(new Recorder(), new Recorder());
        assertThat(pair.child().eventLoop()).isSameAs(staying.child().eventLoop());
        WeakReference<RdmaRegion> region = exposeFresh(pair.child());

        Await.success(pair.child().close());

        Await.until("it is collected", () -> {
            System.gc();
            return region.get() == null;
        });
    }

    private static WeakReference<RdmaRegion> exposeFresh(RdmaChannel channel) throws InterruptedException {
        RdmaRegion region = RdmaRegion.allocate(100, Access.READ);
        Await.success(channel.expose(region));
        return new WeakReference<>(region);
    }

    @Test
    void twoLoopsCanCloseEachOthersArenasAtOnce() throws Exception {
        List<RdmaChannel> owners = new ArrayList<>();
        List<Arena> arenas = List.of(Arena.ofShared(), Arena.ofShared());
        for (Arena arena : arenas) {
            Rig.Pair pair = rig.pair(new Recorder(), new Recorder());
            owners.add(owners.isEmpty() ? pair.child() : pair.client());
            Await.success(owners.getLast().expose(RdmaRegion.wrap(arena.allocate(100), Access.READ)));
        }
        CyclicBarrier both = new CyclicBarrier(2);

        for (int i = 0; i < 2; i++) {
            Arena other = arenas.get(1 - i);
            owners.get(i).eventLoop().submit(() -> {
                both.await();
                other.close();
                return null;
            });
        }

        for (RdmaChannel owner : owners) {
            Await.success(owner.closeFuture());
        }
    }
}
