package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.net.SocketException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the future of a close says about bytes that the peer has not confirmed. */
class LingerTest {
    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder echoes = new Recorder();

    /** Has a peer confirm 100,000 bytes, stops it, writes 1 KiB, closes, and kills it. */
    private ChannelFuture closeTowardsADyingPeer(int linger) throws Exception {
        rig.client.option(ChannelOption.SO_LINGER, linger);
        try (Jvm server = Jvm.start(EchoServer.class)) {
            Channel client = rig.assertEchoes(EchoServer.addressOf(server), 100_000);
            server.signal("STOP");
            Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1024)));
            ChannelFuture close = client.close();
            Await.success(client.closeFuture());
            return close;
        }
    }

    @Test
    void withALingerItFailsAndSaysHowManyBytesAreInDoubt() throws Exception {
        assertThat(Await.failure(closeTowardsADyingPeer(600)))
                .isInstanceOf(SocketException.class)
                .hasMessageContainingAll(
                        "The last 1024 bytes may not have reached the peer", "confirmed the first 100000", "reset");
        assertThat(rig.clients.stats().uncleanCloses()).isEqualTo(1);
    }

    @Test
    void withoutOneItSucceedsAndIsCounted() throws Exception {
        Await.success(closeTowardsADyingPeer(-1));

        assertThat(rig.clients.stats().uncleanCloses()).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itFailsWhenTheLingerTimePasses(boolean moved) throws Exception {
        rig.client.option(ChannelOption.SO_LINGER, 1);
        Channel client = rig.pair(echoes, new Recorder()).client();
        if (moved) {
            Await.success(client.deregister());
            Await.success(rig.own(new RdmaEventLoopGroup(1, Environment.config().build()))
                    .register(client));
        }
        CompletableFuture<Void> frozen = new CompletableFuture<>();
        CompletableFuture<Void> thawed = new CompletableFuture<>();
        rig.servers.submit(() -> frozen.complete(null) && Await.result(thawed) == null);
        Await.result(frozen);
        Await.success(client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 10)));

        ChannelFuture close = Await.done(client.close());
        thawed.complete(null);

        assertThat(close.cause()).hasMessageContainingAll("The last 10 bytes", "did not acknowledge the close in time");
    }

    /** Whichever end closes or half-closes first, the other must learn that its last bytes have arrived. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noByteIsInDoubtAfterAnOrdinaryExchange(boolean halfClose) throws Exception {
        rig.client.option(ChannelOption.SO_LINGER, 600);
        rig.server.childOption(ChannelOption.SO_LINGER, 600).childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(echoes, atServer);
        pair.client().writeAndFlush(Pattern.bytes(pair.client().alloc(), 0, 10));
        if (halfClose) {
            pair.client().shutdownOutput();
            atServer.awaitEvent("ChannelInputShutdownEvent");
        }
        pair.child().writeAndFlush(Pattern.bytes(pair.child().alloc(), 0, 20));
        echoes.awaitBytes(20);

        Await.success(pair.client().close());
        Await.until("the server knows", () -> rig.servers.stats().connections() == 0);
        Await.success(pair.child().close());

        assertThat(rig.clients.stats().uncleanCloses() + rig.servers.stats().uncleanCloses())
                .isZero();
    }
}
