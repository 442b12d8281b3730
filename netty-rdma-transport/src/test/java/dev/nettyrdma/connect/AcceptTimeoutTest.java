package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Connects that the server has started on, and that never finish. */
class AcceptTimeoutTest {
    private static final Duration LIMIT = Duration.ofSeconds(30);

    @AutoClose
    private final Rig rig = new Rig();

    /** Returns the private data of a real shm client's request, whose endpoint stays open for some time. */
    private byte[] shmOffer() throws Exception {
        try (ServerSocket plain = new ServerSocket(0, 1, Environment.ADDRESS)) {
            rig.client
                    .clone()
                    .option(RdmaChannelOption.PROVIDERS, "shm")
                    .handler(new Echo())
                    .connect(plain.getLocalSocketAddress());
            try (Socket socket = plain.accept()) {
                byte[] header = socket.getInputStream().readNBytes(32);
                return socket.getInputStream()
                        .readNBytes(ByteBuffer.wrap(header).getShort(2));
            }
        }
    }

    /** The two cases share one test so that they share the wait. */
    @Tag("slow")
    @Test
    void aChildThatIsNeverRegisteredAndAClientThatNeverOpensAreEndedInTime() throws Exception {
        CompletableFuture<Channel> forgotten = new CompletableFuture<>();
        Channel listener = Await.success(rig.server
                        .clone()
                        .handler(new ChannelInboundHandlerAdapter() {
                            @Override
                            public void channelRead(ChannelHandlerContext ctx, Object child) {
                                forgotten.complete((Channel) child);
                            }
                        })
                        .childHandler(new Echo())
                        .bind())
                .channel();
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
        ChannelFuture unanswered = rig.tryConnect(listener.localAddress());
        Channel child = Await.result(forgotten);
        ChannelFuture close = listener.close();
        rig.server.option(RdmaChannelOption.PROVIDERS, "shm").childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0);
        InetSocketAddress shmServer = rig.listen(new Echo());

        try (RawPeer halfWay = new RawPeer(Providers.TCP, shmServer, shmOffer())) {
            assertThat(halfWay.connected).isTrue();
            assertThat(Await.isTrueWithin(
                            LIMIT.minusSeconds(10), () -> close.isDone() || (halfWay.poll() && halfWay.disconnected)))
                    .as("either has ended early")
                    .isFalse();

            Await.until("the client is cut off", () -> halfWay.poll() && halfWay.disconnected);
        }
        assertThat(Await.failure(unanswered))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("did not accept the connection in time");
        Await.success(close);
        assertThat(rig.servers.stats().rejections()).isEqualTo(1);
        rig.servers.register(child);
        Await.success(child.closeFuture());
    }
}
