package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Hoard;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A shm server that already has its endpoint runs short of descriptors as a new peer arrives. */
@Tag("slow")
class SharedMemoryShortageTest {
    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("shm").build());

    /**
     * Runs a server in another JVM. It uses up its descriptors {@code before} or just {@code after} it accepts its
     * first client, and releases them when it reads a line.
     */
    public static void main(String[] args) throws Exception {
        Rig rig = new Rig();
        rig.pair(new Echo(), new Echo());
        CompletableFuture<Hoard> hoard = new CompletableFuture<>();
        rig.server.handler(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object child) throws IOException {
                if (args[0].equals("before") && !hoard.isDone()) {
                    hoard.complete(new Hoard(4));
                }
                context.fireChannelRead(child);
                if (!hoard.isDone()) {
                    hoard.complete(new Hoard(0));
                }
            }
        });
        System.out.println("port " + rig.listen(new Echo()).getPort());
        System.in.read();
        hoard.get().release();
        System.out.println("released");
    }

    private static Jvm startServer(String when) throws IOException {
        return Hoard.startJvm(Map.of("RDMA_PROVIDER", "shm"), SharedMemoryShortageTest.class, when);
    }

    private ChannelFuture tryFor1Second(InetSocketAddress address) throws Exception {
        return Await.done(rig.client
                .clone()
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 1000)
                .handler(new Recorder())
                .connect(address));
    }

    private void assertRecovers(Jvm server) throws Exception {
        server.tell("release");
        server.awaitLine("released");
        assertThat(rig.connect(EchoServer.addressOf(server), new Recorder()).provider())
                .isEqualTo("shm");
    }

    @Test
    void beforeTheAcceptBothEndsAreToldWhy() throws Exception {
        try (Jvm server = startServer("before")) {
            Throwable refusal = Await.failure(rig.tryConnect(EchoServer.addressOf(server)));

            assertThat(refusal).hasMessageContaining("descriptors; its log says which");
            Await.until("the server says why", () -> server.output().contains("ulimit -n"));
            assertRecovers(server);
        }
    }

    @Test
    void afterTheAcceptALostGreetingDoesNotOutlastTheShortage() throws Exception {
        try (Jvm server = startServer("after")) {
            ChannelFuture connect = tryFor1Second(EchoServer.addressOf(server));

            if (Library.version().equals("2.6")) { // 1.17 opens the client's file during the accept.
                assertThat(connect.isSuccess()).isFalse();
            }
            assertRecovers(server);
        }
    }

    @Test
    void theClientsEndpointIsUsedAgainOnceTheSilentServerHasGone() throws Exception {
        InetSocketAddress other = rig.listen(new Echo());
        rig.connect(other, new Recorder());
        List<String> before = SharedMemoryTest.mappedFiles();
        try (Jvm server = startServer("after")) {
            tryFor1Second(EchoServer.addressOf(server));
            server.tell("release");
            server.awaitLine("released");
            server.signal("TERM");
            server.awaitExit(143);
        }

        rig.connect(other, new Recorder());

        assertThat(SharedMemoryTest.mappedFiles()).isSubsetOf(before);
    }
}
