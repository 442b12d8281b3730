package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.status.Census;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.TwoWay;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A connection whose links are broken on purpose. */
class MovesTest {
    private static final int SIZE = 300_000;

    @AutoClose
    final Rehearsal rehearsal = Rehearsal.open();

    @AutoClose
    private final Rig rig = new Rig();

    private static void awaitMoves(int count, Recorder... ends) throws Exception {
        for (Recorder end : ends) {
            Await.until(count + " moves", () -> end.moves.size() >= count || !end.errors.isEmpty());
            assertThat(end.errors).isEmpty();
        }
    }

    @Test
    void aBusyStreamLosesNothingWhicheverEndBreaksAndKeepsItsAddresses() throws Exception {
        TwoWay stream = new TwoWay(rig);
        RdmaChannel client = stream.pair.client();
        SocketAddress local = client.localAddress();
        int breaks = Math.max(4, Environment.scaled(40));

        for (int i = 1; i <= breaks; i++) {
            stream.awaitTraffic();
            int before = stream.client.moves.size();
            Rehearsal.breakLink(i % 2 == 0 ? client : stream.pair.child());
            awaitMoves(before + 1, stream.client, stream.server);
        }

        stream.assertIntact();
        assertThat(client.localAddress())
                .isEqualTo(local)
                .isEqualTo(stream.pair.child().remoteAddress());
        assertThat(stream.client.moves.getFirst().reason()).startsWith("the link broke");
        assertThat(rig.clients.stats().movesAfterLoss())
                .isEqualTo(breaks)
                .isEqualTo(rig.servers.stats().movesAfterLoss());
        assertThat(rig.clients.stats().connections()).isEqualTo(1);
        assertThat(rig.clients.stats().bytesSentInPlace()).isPositive();
        assertThat(new Census().getConnections())
                .filteredOn(status -> status.localAddress().endsWith(":" + ((InetSocketAddress) local).getPort()))
                .anySatisfy(status -> assertThat(status.moves()).anyMatch(move -> move.contains("the link broke")));
    }

    @Test
    void theEventReachesAPausedReaderAndUsesUpNoRead() throws Exception {
        rig.client.option(ChannelOption.AUTO_READ, false);
        Recorder reader = new Recorder();
        Rig.Pair pair = rig.pair(reader, new Recorder());
        pair.client().read();

        Rehearsal.move(pair.client());
        awaitMoves(1, reader);
        pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 10));

        reader.awaitBytes(10);
    }

    @Test
    void aChannelThatHasChangedItsLoopMovesToo() throws Exception {
        Recorder echoes = new Recorder();
        Rig.Pair pair = rig.pair(echoes, new Echo());
        echoes.assertEchoes(pair.client(), SIZE);
        Await.success(pair.client().deregister());
        Await.success(rig.servers.register(pair.client()));

        Rehearsal.breakLink(pair.child());

        awaitMoves(1, echoes);
        echoes.assertEchoes(pair.client(), SIZE);
    }

    @Test
    void aHalfClosedStreamStillMovesAndThenClosesCleanly() throws Exception {
        rig.server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Recorder atClient = new Recorder();
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(atClient, atServer);
        Await.success(pair.client().shutdownOutput());
        atServer.awaitEvent("ChannelInputShutdownEvent");

        Rehearsal.breakLink(pair.client());
        Await.success(pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, SIZE)));
        Await.success(pair.child().close());

        atClient.awaitCleanEnd(SIZE);
    }

    @Test
    void anAbortIsAResetAtOnceAndNoCauseForAMove() throws Exception {
        rig.client.option(ChannelOption.SO_LINGER, 0);
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(new Recorder(), atServer);

        pair.client().close();

        assertThat(atServer.awaitFailure()).hasMessage("Connection reset by peer");
    }

    @Test
    void aKilledServerIsAResetOnceItsPortsHaveRefused() throws Exception {
        try (Jvm server = Jvm.start(MovableEchoServer.class)) {
            Recorder echoes = new Recorder();
            echoes.assertEchoes(rig.connect(EchoServer.addressOf(server), echoes), 100);

            server.signal("KILL");

            assertThat(echoes.awaitFailure())
                    .hasMessageContainingAll("Connection reset", "its server is gone", "refused");
        }
    }

    @Test
    void aKilledClientIsAResetLongBeforeTheLivenessTimeout() throws Exception {
        Recorder atServer = new Recorder();
        InetSocketAddress server = rig.listen(atServer);
        try (Jvm client = Jvm.start(MovableClient.class, String.valueOf(server.getPort()))) {
            atServer.awaitBytes(100);

            client.signal("KILL");

            assertThat(atServer.awaitFailure())
                    .hasMessage("Connection reset by peer (it did not come back on another path)");
        }
    }

    @Test
    void aLostLinkResetsAChannelWithAGrantAndNotOneWhoseGrantWasRevoked() throws Exception {
        Recorder atClient = new Recorder();
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(atClient, atServer);
        RdmaRegion first = RdmaRegion.allocate(100, RdmaRegion.Access.READ);
        Await.success(pair.child().expose(first));
        Await.success(first.revoke());

        Rehearsal.breakLink(pair.client());
        awaitMoves(1, atClient, atServer);
        RdmaRegion second = RdmaRegion.allocate(100, RdmaRegion.Access.READ);
        second.segment().fill((byte) 7);
        RdmaRemoteRegion remote = Await.success(pair.child().expose(second)).getNow();
        pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 1));
        atClient.awaitBytes(1);
        ByteBuf target = pair.client().alloc().buffer(100);
        Await.success(pair.client().readRemote(remote, 0, target, 100));
        assertThat(ByteBufUtil.getBytes(target)).hasSize(100).containsOnly(7);
        target.release();
        Rehearsal.breakLink(pair.client());

        assertThat(atClient.awaitFailure()).hasMessage("Connection reset: rehearsed");
        assertThat(atServer.awaitFailure()).hasMessageContaining("Connection reset");
        Await.success(second.revoke());
    }

    @Test
    void anExposeInTheTurnOfALossWaitsForTheNextLink() throws Exception {
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(new Recorder(), atServer);
        RdmaRegion region = RdmaRegion.allocate(100, RdmaRegion.Access.READ);
        Await.assertStays(() -> assertThat(atServer.errors).isEmpty()); // The offer arrives meanwhile.

        RdmaRemoteRegion remote = Await.success(
                        Await.result(pair.client().eventLoop().submit(() -> {
                            Rehearsal.loseLinkNow(pair.client());
                            return pair.client().expose(region);
                        })))
                .getNow();
        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 1));

        atServer.awaitBytes(1);
        ByteBuf target = pair.child().alloc().buffer(100);
        Await.success(pair.child().readRemote(remote, 0, target, 100));
        target.release();
        Await.success(region.revoke());
        assertThat(atServer.moves).hasSize(1);
    }

    @Test
    void aWrongOldOrRepeatedTicketIsRefusedAndDisturbsNothing() throws Exception {
        TwoWay stream = new TwoWay(rig);
        InetSocketAddress server = (InetSocketAddress) stream.pair.listener().localAddress();
        Hello hello = Hello.decode(RawPeer.goodHello()).with(Hello.MOVES | Hello.RECEIPTS);
        InetSocketAddress entrance = Environment.PROVIDER.equals("verbs") ? server : null;
        byte[] old = Rehearsal.nextJoin(stream.pair.client(), hello, entrance);
        byte[] good = Rehearsal.nextJoin(stream.pair.client(), hello, entrance);
        List<byte[]> bad =
                new ArrayList<>(List.of(Arrays.copyOf(good, good.length - 8), Arrays.copyOf(good, Hello.SIZE)));
        for (int index : new int[] {Hello.SIZE, Hello.SIZE + 11, good.length - 2}) {
            bad.add(good.clone());
            bad.getLast()[index] ^= 4;
        }
        bad.forEach(join -> assertRefused(server, join));
        assertRefused(rig.listen(new Echo()), good); // It is good only where its client sends it.

        try (RawPeer joined = new RawPeer(server, good)) {
            assertThat(joined.connected)
                    .as("the wrong ones have used nothing up")
                    .isTrue();
            assertRefused(server, good);
            assertRefused(server, old);
        }

        stream.assertIntact();
        assertThat(stream.server.moves).isEmpty();
        assertThat(rig.servers.stats().refusedJoins()).isEqualTo(bad.size() + 3);
        assertThat(rig.servers.stats().connections()).isEqualTo(1);
    }

    private static void assertRefused(InetSocketAddress server, byte[] join) {
        try (RawPeer peer = new RawPeer(server, join)) {
            assertThat(Rejection.describe(peer.answer)).endsWith("it does not know the ticket");
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void aSilentReaderStillConfirmsWhatWasSentInPlace() throws Exception {
        Recorder reader = new Recorder();
        Channel client = rig.pair(new Recorder(), reader).client();
        ByteBuf written = Pattern.bytes(client.alloc(), 0, SIZE);

        Await.success(client.writeAndFlush(written));

        reader.awaitBytes(SIZE);
        Await.until("the buffer has been let go", () -> written.refCnt() == 0);
    }

    static final class MovableEchoServer {
        public static void main(String[] arguments) throws Exception {
            MoveTerms.onAnyLink = true;
            EchoServer.main(arguments);
        }
    }

    static final class MovableClient {
        public static void main(String[] arguments) throws Exception {
            MoveTerms.onAnyLink = true;
            Channel client = new Rig()
                    .connect(
                            new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(arguments[0])), new Recorder());
            client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 100));
        }
    }
}
