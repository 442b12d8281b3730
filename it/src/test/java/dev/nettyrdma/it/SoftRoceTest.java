package dev.nettyrdma.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.io.ByteArrayOutputStream;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What can be tested only on a verbs device: its resources, its addresses and its registrations. */
@Tag("guest")
@Order(1) // It runs early, because it expects a warning that is logged only once in a JVM.
class SoftRoceTest {
    private static final int SIZE = 3 << 20;

    private static String resources() throws Exception {
        return Shell.run("rdma res show $RDMA_DEV").replaceAll(" ctx \\d+", ""); // libfabric keeps the device open.
    }

    @Test
    void closedConnectionsLeaveNothingOnTheDeviceThoughTheirLoopsLiveOn() throws Exception {
        try (Rig rig = new Rig(2, Environment.config().build())) {
            Channel listener = rig.bind(new Echo());
            String baseline = resources();
            assertThat(baseline).contains("qp 1 ", "mr 0");
            List<Channel> clients = new ArrayList<>();
            for (int i = 0; i < 10; i++) { // More than the first completion queues have room for.
                clients.add(rig.assertEchoes(listener.localAddress(), SIZE / 10));
            }
            assertThat(resources()).contains("qp 21 ", "cq 9 ");
            assertThat(rig.clients.stats().pinnedMemory()).isPositive();

            clients.forEach(Channel::close);

            Await.until("the device is back at " + baseline, () -> resources().equals(baseline));
            Await.until("nothing is pinned", () -> rig.clients.stats().pinnedMemory() == 0);
        }
    }

    @Test
    void theDefaultProvidersChooseVerbsAndStillServeTcp() throws Exception {
        try (Rig rig = new Rig(1, RdmaConfig.builder().build())) {
            InetSocketAddress server = rig.listen(new Echo());
            assertThat(Rdma.hasDevice()).isTrue();

            assertThat(rig.connect(server, new Recorder()).provider()).isEqualTo("verbs");
            rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
            assertThat(rig.connect(server, new Recorder()).provider()).isEqualTo("tcp");

            assertThat(rig.servers.stats().fallbacks() + rig.clients.stats().fallbacks())
                    .isZero();
        }
    }

    /** The server runs in another JVM, on the version of libfabric that this one does not use. */
    @Test
    void libfabric1AndLibfabric2TalkToEachOther() throws Exception {
        assertThat(Rdma.isAvailable()).isTrue();
        boolean clientIsOld = Library.version().equals("1.17");
        Map<String, String> other = Map.of("LD_LIBRARY_PATH", clientIsOld ? System.getenv("FI_TEST_LIBFABRIC_2") : "");
        try (Jvm server = new Jvm(Jvm.command(EchoServer.class), other);
                Rig rig = new Rig()) {
            assertThat(server.awaitLine("libfabric ")).isEqualTo(clientIsOld ? "2.6" : "1.17");
            RdmaChannel client = rig.assertEchoes(EchoServer.addressOf(server), SIZE);
            assertThat(client.provider()).isEqualTo("verbs");
            Await.success(client.close());
            assertThat(rig.clients.stats().cleanCloses()).isEqualTo(1);
        }
    }

    @Test
    void theClassicMistakesAreNamed() throws Exception {
        Shell.run("ip link add plain type dummy; ip addr add 198.18.0.1/24 dev plain; ip link set plain up");
        try (Rig rig = new Rig()) {
            rig.server.childHandler(new Echo());
            rig.client.handler(new Echo());

            assertThat(Await.failure(rig.server.bind("127.0.0.1", 0)))
                    .isInstanceOf(BindException.class)
                    .hasMessageContaining("loopback");
            assertThat(Await.failure(rig.client.connect("127.0.0.1", 7)))
                    .isInstanceOf(ConnectException.class)
                    .hasMessageContaining("loopback");
            assertThat(Await.failure(rig.server.bind("198.18.0.1", 0)))
                    .isInstanceOf(BindException.class)
                    .hasMessageContaining("198.18.0.1 is not the address of an RDMA interface");
            assertThat(Await.failure(rig.client.connect("198.18.0.2", 7)))
                    .hasMessageContainingAll("fi_getinfo", "198.18.0.1 is not the address of an RDMA interface");
            assertThat(Await.failure(rig.client.connect("198.19.0.1", 7)))
                    .isInstanceOf(NoRouteToHostException.class)
                    .hasMessageContaining("add a route");
        } finally {
            Shell.run("ip link del plain");
        }
    }

    @Test
    void aTrafficClassIsWarnedOfOnce() throws Exception {
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        StreamHandler handler = new StreamHandler(log, new SimpleFormatter());
        Logger.getLogger("").addHandler(handler);
        try (Rig rig = new Rig()) {
            rig.client.option(ChannelOption.IP_TOS, 0x60);
            InetSocketAddress server = rig.listen(new Echo());
            rig.connect(server, new Recorder());
            assertThat(rig.connect(server, new Recorder()).config().getTrafficClass())
                    .isEqualTo(0x60);
        } finally {
            Logger.getLogger("").removeHandler(handler);
            handler.flush();
        }
        assertThat(log.toString(UTF_8)).containsOnlyOnce("cma_roce_tos");
    }

    /** Checks that a registration ends with its slab. One that outlived it would still send the old pages. */
    @Test
    void aSlabMappedAnewAtTheSameAddressSendsItsNewBytes() throws Exception {
        try (Rig rig = new Rig()) {
            Recorder reader = new Recorder();
            Channel client = rig.pair(new Recorder(), reader).client();
            Set<Long> addresses = new HashSet<>();
            long offset = 0;
            for (boolean fresh = true; fresh; ) {
                ByteBuf buffer = Pattern.append(client.alloc().buffer(SIZE), offset, SIZE / 10);
                fresh = addresses.add(buffer.memoryAddress());
                client.writeAndFlush(buffer);
                offset += SIZE / 10;
                reader.awaitBytes(offset);
                Await.until("the slab is gone", () -> rig.clients.stats().registeredMemory() < SIZE / 3);
            }
            assertThat(rig.clients.stats().bytesSentInPlace()).isEqualTo(offset);
        }
    }
}
