package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server on rxm, which pins buffers of its own, under a memlock limit that has room for one endpoint's. */
@Tag("guest")
class RxmMemlockTest {
    private static final String MEMLOCK = Integer.toString(48 << 20);
    private static final int SIZE = 200_000;

    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("rxm").build());

    private Throwable refusalBy(InetSocketAddress address) throws InterruptedException {
        return Await.failure(rig.tryConnect(address));
    }

    @Test
    void aSecondLoopIsRefusedByNameAndTheFirstGoesOn() throws Exception {
        try (Jvm server = MemlockTest.startServer(MEMLOCK, 2, Map.of("RDMA_PROVIDER", "rxm"))) {
            InetSocketAddress address = EchoServer.addressOf(server);
            Recorder echoes = new Recorder();
            Channel first = rig.connect(address, echoes);

            assertThat(refusalBy(address)).isInstanceOf(ConnectException.class);

            Await.until(
                    "the server's log names the limit",
                    () -> server.output()
                            .contains("that rxm takes on each loop: 36 MiB of 48 MiB in use; raise the memlock limit"));
            echoes.assertEchoes(first, SIZE);
        }
    }

    @Test
    void theServerOutlivesEndpointsThatTheKernelRefuses() throws Exception {
        Map<String, String> moreThanIsCounted = Map.of("RDMA_PROVIDER", "rxm", "FI_OFI_RXM_MSG_RX_SIZE", "4096");
        try (Jvm server = MemlockTest.startServer(MEMLOCK, 1, moreThanIsCounted)) {
            InetSocketAddress address = EchoServer.addressOf(server);

            for (int i = 0; i < 5; i++) {
                assertThat(refusalBy(address)).hasMessageContaining("short of registered memory");
            }

            Await.until("the log names the cause", () -> server.output().contains("the kernel refused memory"));
            assertThat(server.output()).doesNotContain("no pinned memory is left");
            if (!server.awaitLine("libfabric ").startsWith("1.")) {
                Await.until("the leak has an end", () -> server.output().contains("restart this process"));
            }
        }
    }
}
