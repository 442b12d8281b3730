package dev.nettyrdma.connect;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Our clients at a plain socket, and stock clients at a {@code tcp} listener. */
class TurnedAwayTest {
    /** The providers that connect over a TCP port, and the one under test if it is another such. */
    private static final String OVER_TCP = Environment.CONNECTIONLESS ? Environment.PROVIDER : "shm";

    @AutoClose
    private final Rig rig = new Rig();

    @AutoClose
    private final Logged logged = new Logged();

    private final BlockingQueue<Recorder> children = new LinkedBlockingQueue<>();

    private InetSocketAddress listenOnASocket() throws InterruptedException {
        rig.server.option(RdmaChannelOption.PROVIDERS, "socket");
        return rig.listen(Rig.each(child -> {
            Recorder recorder = new Recorder();
            child.pipeline().addLast(recorder);
            children.add(recorder);
        }));
    }

    private static Socket dial(InetSocketAddress server) throws IOException {
        Socket socket = new Socket(server.getAddress(), server.getPort());
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) Environment.PATIENCE.toMillis());
        return socket;
    }

    private static void awaitHangUp(Socket socket) throws IOException {
        try {
            assertThat(socket.getInputStream().read()).isEqualTo(-1);
        } catch (SocketException e) {
            assertThat(e).hasMessageContaining("reset");
        }
    }

    private void assertChildGetsNoByte() throws Exception {
        Await.until("there is a child", () -> !children.isEmpty());
        Recorder child = children.remove();
        Await.until("it has bytes or an error", () -> child.received() > 0 || !child.errors.isEmpty());
        assertThat(child.awaitFailure()).hasMessageContaining("list the same one on both");
        assertThat(child.received()).isZero();
    }

    @Test
    void aClientThatConnectsOverTcpIsTurnedAwayByAPlainSocket() throws Exception {
        InetSocketAddress server = listenOnASocket();
        rig.client.option(RdmaChannelOption.PROVIDERS, OVER_TCP);

        ChannelFuture connect = rig.tryConnect(server);

        assertChildGetsNoByte();
        assertThat(Await.failure(connect)).isInstanceOf(ConnectException.class);
        assertThat(rig.servers.stats().turnedAway()).isEqualTo(1);
    }

    /** Returns what a client on this provider sends first. */
    private byte[] requestOf(String provider) throws Exception {
        rig.client.option(RdmaChannelOption.PROVIDERS, provider);
        try (ServerSocket plain = new ServerSocket(0, 1, Environment.ADDRESS)) {
            rig.tryConnect(plain.getLocalSocketAddress());
            try (Socket socket = plain.accept()) {
                byte[] header = socket.getInputStream().readNBytes(32);
                byte[] rest = socket.getInputStream()
                        .readNBytes(ByteBuffer.wrap(header).getShort(2));
                return ByteBuffer.allocate(32 + rest.length)
                        .put(header)
                        .put(rest)
                        .array();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void soIsARequestThatArrivesInPieces(boolean withOffer) throws Exception {
        byte[] request = requestOf(withOffer ? OVER_TCP : "tcp");
        InetSocketAddress server = listenOnASocket();

        for (int piece : new int[] {1, 3, 32, 35, 36, 40, request.length - 1}) {
            try (Socket socket = dial(server)) {
                try {
                    for (int at = 0; at < request.length; at += piece) {
                        socket.getOutputStream().write(request, at, Math.min(piece, request.length - at));
                        Await.nextTurn(rig.servers.next());
                    }
                } catch (IOException e) {
                    // The server hangs up as soon as it is sure.
                }
                assertChildGetsNoByte();
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"03, false", "03, true", "0300001800000000, false", "030000130ee0, false"})
    void aStockClientWhoseBytesStartAlikeLosesNone(String hex, boolean endsItsOutput) throws Exception {
        byte[] bytes = ByteBufUtil.decodeHexDump(hex);
        rig.server.option(RdmaChannelOption.PROVIDERS, "socket").childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);

        try (Socket socket = dial(rig.listen(new Echo()))) {
            for (byte each : bytes) {
                socket.getOutputStream().write(each);
                Await.nextTurn(rig.servers.next());
            }
            if (endsItsOutput) {
                socket.shutdownOutput();
            }

            assertThat(socket.getInputStream().readNBytes(bytes.length)).isEqualTo(bytes);
        }
        assertThat(rig.servers.stats().turnedAway()).isZero();
    }

    @Test
    void stockClientsOfATcpListenerAreEachCountedAndLoggedOnce() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp");
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        InetSocketAddress server = rig.listen(new Echo());
        List<ChannelFuture> ours = new ArrayList<>();
        List<String> stock = new ArrayList<>();

        for (int i = 0; i < 20; i++) {
            ours.add(rig.tryConnect(server));
            try (Socket socket = dial(server)) {
                stock.add(socket.getLocalSocketAddress().toString());
                socket.getOutputStream()
                        .write("GET / HTTP/1.1\r\n".repeat(1 + i % 4).getBytes(US_ASCII));
                awaitHangUp(socket);
            }
        }

        for (ChannelFuture connect : ours) {
            Await.success(Await.success(connect).channel().close());
        }
        Await.until("all are counted", () -> rig.servers.stats().turnedAway() >= 20);
        Await.assertStays(() -> assertThat(rig.servers.stats().turnedAway()).isEqualTo(20));
        assertThat(logged.warnings)
                .singleElement()
                .asString()
                .containsAnyOf(stock.toArray(String[]::new))
                .contains("verbs,socket", "turnedAway()");
    }
}
