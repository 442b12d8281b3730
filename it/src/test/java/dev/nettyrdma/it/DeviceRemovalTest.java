package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.net.InetAddress;
import java.net.SocketAddress;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A device is removed while it is in use. This class runs last, because Soft-RoCE finishes a removal only when every
 * process that has opened the device has ended.
 */
@Tag("guest")
@Order(Integer.MAX_VALUE)
class DeviceRemovalTest {
    @AutoClose
    private final Rig rig = new Rig();

    @Test
    void itsChannelsMoveOtherDevicesGoOnAndItsListenerReturns() throws Exception {
        Recorder neighbour = new Recorder();
        Channel elsewhere = rig.pair(neighbour, new Echo()).client();
        // An earlier test takes the addresses away, and a server offers them only once a survey has found them again.
        for (String name : List.of("RDMA_ADDR", "RDMA_NEAR_ADDR", "RDMA_FAR_ADDR")) {
            InetAddress adapter = InetAddress.ofLiteral(System.getenv(name));
            Await.until(name + " is known", () -> Adapters.current().find(adapter) != null);
        }
        rig.server.localAddress(System.getenv("RDMA_FAR_ADDR"), 0);
        rig.client.localAddress(System.getenv("RDMA_NEAR_ADDR"), 0);
        Recorder atClient = new Recorder();
        Recorder atServer = new Recorder();
        Rig.Pair pair = rig.pair(atClient, atServer);
        SocketAddress address = rig.listen(new Echo());

        Shell.run("rdma link del rxe_far >/dev/null 2>&1 &");

        assertThat(atServer.awaitLoss()).startsWith("the link");
        assertThat(atClient.awaitLoss()).startsWith("the link");
        assertThat(pair.child().device()).isNotEqualTo("rxe_far");
        Await.until("both listeners have noticed", () -> rig.servers.stats().listenerFailures() == 2);
        assertThat(pair.listener().isActive()).isTrue();
        neighbour.assertEchoes(elsewhere, 300_000);

        // The removed device cannot be added again while this process lives, so its address returns on another.
        Shell.run("ip addr del $RDMA_FAR_ADDR/24 dev far; ip addr add $RDMA_FAR_ADDR/24 dev near");
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 5000);
        Await.until(
                "it listens again", () -> Await.done(rig.tryConnect(address)).isSuccess());
        rig.assertEchoes(address, 300_000);
    }
}
