package dev.nettyrdma.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.stream.Rejection;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Peers that break the protocol, over the real provider. Each loses its own connection and disturbs no other. */
class BadPeersTest {
    @AutoClose
    private final Rig rig = new Rig();

    private final List<Recorder> children = new CopyOnWriteArrayList<>();

    private Channel bind() throws InterruptedException {
        return rig.bind(Rig.each(child -> {
            children.add(new Recorder());
            child.pipeline().addLast(children.getLast());
        }));
    }

    private void assertStillServes(SocketAddress server) throws Exception {
        int before = children.size();
        rig.connect(server, new Recorder()).writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 100_000));
        Await.until("there is a new child", () -> children.size() > before);
        children.getLast().awaitBytes(100_000);
    }

    @ParameterizedTest
    @CsvSource({
        "474554202f20485454502f312e31, could not read our hello",
        "4e52444d000709, versions 1 to 1",
        "'', could not read our hello"
    })
    void aBadHelloIsRejectedWithAReason(String hello, String reason) throws Exception {
        InetSocketAddress server = (InetSocketAddress) bind().localAddress();

        try (RawPeer peer = new RawPeer(server, ByteBufUtil.decodeHexDump(hello))) {
            assertThat(peer.connected).isFalse();
            assertThat(Rejection.describe(peer.answer)).contains(reason);
        }

        assertThat(children).isEmpty();
        assertThat(rig.servers.stats().rejections()).isEqualTo(1);
        assertStillServes(server);
    }

    @ParameterizedTest
    @CsvSource({
        "0000000800000000, 0, shorter than a header",
        "00000008000000000010000000000010, 3, not as long as its header says",
        "0000ffff000000000010000000000000, 0, slots",
        "0000000800000000ffffffff00000000, 0, more than any window"
    })
    void aBadFrameIsAProtocolError(String header, int payload, String reason) throws Exception {
        byte[] bytes = ByteBufUtil.decodeHexDump(header);

        assertThat(failureAfter(Arrays.copyOf(bytes, bytes.length + payload)))
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining(reason);
        assertThat(rig.servers.stats().protocolErrorCloses()).isEqualTo(1);
    }

    @Test
    void aFrameLargerThanItsSlotIsAProtocolError() throws Exception {
        assertThat(failureAfter(ByteBuffer.allocate(20_016)
                        .putInt(8)
                        .putInt(0)
                        .putInt(1 << 20)
                        .putInt(20_000)
                        .array()))
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining("too large for its slot");
    }

    private Throwable failureAfter(byte[] frame) throws Exception {
        InetSocketAddress server = (InetSocketAddress) bind().localAddress();
        try (RawPeer peer = new RawPeer(server, RawPeer.goodHello())) {
            peer.send(frame);
            Await.until("the peer is cut off", () -> peer.poll() && peer.disconnected);
        }
        Await.until("there is a child", () -> !children.isEmpty());
        Recorder victim = children.getFirst();
        assertStillServes(server);
        assertThat(victim.received()).isZero();
        return victim.awaitFailure();
    }

    @Test
    void plainTcpClientsDoNotDisturbTheListener() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp").option(ChannelOption.SO_BACKLOG, 4);
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        Channel listener = bind();
        InetSocketAddress server = (InetSocketAddress) listener.localAddress();
        // This is the header of libfabric's own request, version 3. It announces 200 bytes that are never sent.
        byte[] halfARequest = Arrays.copyOf(new byte[] {3, 0, 0, (byte) 200}, 32);
        List<Socket> sockets = new ArrayList<>();
        try {
            new Socket(server.getAddress(), server.getPort()).close();
            for (byte[] greeting :
                    List.of("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(UTF_8), new byte[1], halfARequest)) {
                sockets.add(new Socket(server.getAddress(), server.getPort()));
                sockets.getLast().getOutputStream().write(greeting);
            }
            for (int silent = 0; silent < 20; silent++) {
                sockets.add(new Socket(server.getAddress(), server.getPort()));
            }
            assertStillServes(server);

            Await.until("no more than the backlog are kept", () -> stillOpen(sockets) <= 4);
            Await.untilAsleep(rig.servers.stats(), Duration.ofMillis(300), 9);
            Await.success(listener.close());
            // libfabric 2 leaks the socket of the half request, as docs/security.md describes.
            int lostByTheProvider = Library.isVersion1() ? 0 : 1;
            Await.until("none is kept", () -> stillOpen(sockets) <= lostByTheProvider);
        } finally {
            for (Socket socket : sockets) {
                socket.close();
            }
        }
    }

    private static int stillOpen(List<Socket> sockets) {
        int open = 0;
        for (Socket socket : sockets) {
            open += catchThrowable(() -> {
                                socket.setSoTimeout(1);
                                socket.getInputStream().readAllBytes();
                            })
                            instanceof SocketTimeoutException
                    ? 1
                    : 0;
        }
        return open;
    }

    @Test
    void aPlainTcpServerIsReportedInBoundedTime() throws Exception {
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        try (ServerSocket plain = new ServerSocket(0, 1, Environment.ADDRESS)) {
            ChannelFuture connect = rig.client.handler(new Recorder()).connect(plain.getLocalSocketAddress());
            try (Socket socket = plain.accept()) {
                socket.getOutputStream().write("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n".getBytes(UTF_8));

                assertThat(Await.failure(connect))
                        .isInstanceOf(ConnectException.class)
                        .hasMessageContaining("netty-rdma server");
            }
        }
    }

    @Tag("slow")
    @Test
    void connectsThatGetNowhereAreEndedInTime() throws Exception {
        rig.server
                .option(RdmaChannelOption.PROVIDERS, "tcp")
                .option(ChannelOption.SO_BACKLOG, 2)
                .option(ChannelOption.AUTO_READ, false);
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp").option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
        InetSocketAddress server = rig.listen(new Echo());
        rig.connect(server, new Recorder());
        rig.connect(server, new Recorder());
        ChannelFuture pastTheBacklog = rig.client.handler(new Recorder()).connect(server);

        try (Socket silent = new Socket(server.getAddress(), server.getPort())) {
            silent.setSoTimeout(60_000);
            assertThat(silent.getInputStream().read()).isEqualTo(-1);
        }
        assertThat(Await.failure(pastTheBacklog)).isInstanceOf(ConnectException.class);
        assertThat(rig.servers.stats().rejections()).isEqualTo(1);
    }
}
