package dev.nettyrdma.carrier;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.MixedWriter;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Plain TCP behind the same channels. */
class SocketProviderTest {
    private static final int SIZE = 3 << 20;

    @AutoClose
    private final Rig rig =
            new Rig(1, RdmaConfig.builder().providers("verbs,socket").build());

    private final Recorder recorder = new Recorder();

    SocketProviderTest() {
        rig.server.localAddress(InetAddress.getLoopbackAddress(), 0);
    }

    @Test
    void aStockClientAndOursShareOnePort(@TempDir Path directory) throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        RdmaChannel ours = rig.connect(server, recorder);
        MixedWriter writer = new MixedWriter(ours, directory);
        try (Socket stock = new Socket(server.getAddress(), server.getPort())) {
            stock.getOutputStream().write("hello".getBytes(UTF_8));
            for (MixedWriter.Kind kind : MixedWriter.Kind.values()) {
                writer.write(kind, 7);
                writer.write(kind, SIZE);
            }
            ours.flush();

            assertThat(stock.getInputStream().readNBytes(5)).asString(UTF_8).isEqualTo("hello");
            recorder.awaitBytes(writer.written());
            assertThat(rig.servers.stats().connections("socket")).isEqualTo(2);
        }
        assertThat(ours.provider()).isEqualTo("socket");
        Await.success(ours.close());
        Await.until("both are gone", () -> rig.servers.stats().connections() == 0);
    }

    @Test
    void bytesAndClosesAreCounted() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        RdmaChannel client = rig.connect(server, recorder);
        recorder.assertEchoes(client, SIZE);
        Await.success(client.close());
        RdmaChannel aborting = rig.connect(server, new Recorder());
        RdmaStats servers = rig.servers.stats();
        Await.until(
                "the first is gone, and the second is there",
                () -> servers.cleanCloses() == 1 && servers.connections() == 1);
        aborting.config().setSoLinger(0);
        Await.success(aborting.close());
        Await.until("the server has seen the reset", () -> servers.resetCloses() == 1);

        RdmaStats clients = rig.clients.stats();
        assertThat(List.of(
                        clients.bytesSentCopied(),
                        servers.bytesReceivedCopied(),
                        servers.bytesSentCopied(),
                        clients.bytesReceivedCopied()))
                .containsOnly((long) SIZE);
        assertThat(List.of(clients.cleanCloses(), clients.abortedCloses(), clients.resetCloses()))
                .containsExactly(1L, 1L, 0L);
    }

    /** Runs a client and a server in another JVM, and prints which provider they used. */
    public static final class Alone {
        public static void main(String[] args) throws Exception {
            try (Rig rig =
                    new Rig(1, RdmaConfig.builder().providers("verbs,socket").build())) {
                Recorder echoes = new Recorder();
                RdmaChannel client = rig.pair(echoes, new Echo()).client();
                echoes.assertEchoes(client, SIZE);
                System.out.println("carried by " + client.provider() + ", available " + Rdma.isAvailable());
            }
        }
    }

    @Test
    void itNeedsNoLibfabric(@TempDir Path directory) throws Exception {
        Files.writeString(directory.resolve("libfabric.so.1"), "Found first, and no library.");

        try (Jvm jvm = new Jvm(Jvm.command(Alone.class), Map.of("LD_LIBRARY_PATH", directory.toString()))) {
            assertThat(jvm.awaitExit(0)).contains("carried by socket, available false");
        }
    }

    @Test
    void itCannotBeListedWithTcp() {
        assertThatThrownBy(() -> RdmaConfig.builder().providers("tcp,socket"))
                .hasMessageContaining("want the same TCP port");
    }

    @Test
    void aTcpClientIsTurnedAwayWithAHintAtBothEnds() throws Exception {
        InetSocketAddress server = rig.listen(recorder);
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");

        assertThat(Await.failure(rig.client.handler(new Recorder()).connect(server)))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("server that lists tcp");
        assertThat(recorder.awaitFailure()).hasMessageContaining("connected with the tcp provider");
        assertThat(recorder.received()).isZero();
    }

    @Test
    void aTcpServerHangsUpAndTheClientSaysWhyItMayHave() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp");
        Channel client = rig.connect(rig.listen(new Echo()), recorder);

        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 1000));

        assertThat(recorder.awaitFailure()).hasMessageContaining("list the same one on both");
    }
}
