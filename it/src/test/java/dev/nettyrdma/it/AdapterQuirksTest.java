package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Has Soft-RoCE devices pose as real adapters, by their names and their limits. libfabric lists the devices once in a
 * process, so one other JVM meets them all, and the tests check what it has printed.
 *
 * <p>It runs before this JVM has loaded libfabric. Later this JVM would take the new devices into use too, and Soft-RoCE
 * does not finish their removal while a process has them open.
 */
@Tag("guest")
@Order(0)
class AdapterQuirksTest {
    /** Of each pair whose names start alike, one has the longer name first, whichever way the list is sorted. */
    private static final List<String> DEVICES = List.of("mlx5_10", "mlx5_1", "mlx5_2", "mlx5_20", "mana_0");

    private static String output;

    public static void main(String[] args) throws Exception {
        for (String device : DEVICES) {
            try (Info info = Providers.VERBS.route(
                            addressOf(device),
                            new InetSocketAddress(addressOf(device).getAddress(), 1));
                    Fabric fabric = Fabric.open(info);
                    Domain domain = fabric.openDomain(info)) {
                domain.openEndpoint(info).close();
                System.out.println(device + " is reached through " + info.domainName() + ".");
                System.out.println(device + " sends inline: " + (info.injectSize() > 0));
            }
        }
        try (Rig rig = new Rig()) {
            rig.server.localAddress(addressOf("mana_0"));
            Recorder echoes = new Recorder();
            Channel client = rig.pair(echoes, new Echo()).client();
            client.writeAndFlush(Pattern.bytes(RdmaByteBufAllocator.DEFAULT, 0, 100_000));
            echoes.awaitBytes(100_000);
            System.out.println("sent in place: " + rig.clients.stats().bytesSentInPlace() + ".");
        }
    }

    private static InetSocketAddress addressOf(String device) {
        return new InetSocketAddress(InetAddress.ofLiteral("198.18." + DEVICES.indexOf(device) + ".1"), 0);
    }

    @BeforeAll
    static void runOnTheDevices() throws Exception {
        for (String device : DEVICES) {
            Shell.run("""
                ip link add %1$s address 02:00:00:00:00:0%2$d mtu 4200 up type dummy
                ip addr add 198.18.%2$d.1/24 dev %1$s
                rdma link add %1$s type rxe netdev %1$s""".formatted(device, DEVICES.indexOf(device)));
        }
        try (Jvm jvm = new Jvm(Jvm.command(AdapterQuirksTest.class), Map.of("FI_VERBS_TX_IOV_LIMIT", "1"))) {
            output = jvm.awaitExit(0);
        }
    }

    @AfterAll
    static void removeTheDevices() throws Exception {
        for (String device : DEVICES) {
            Shell.run("rdma link del %1$s; ip link del %1$s".formatted(device));
        }
    }

    @Test
    void aDeviceIsNotMistakenForOneWhoseNameIsLonger() {
        DEVICES.forEach(device -> assertThat(output).contains(device + " is reached through " + device + "."));
    }

    @Test
    void manaAloneGetsNoInlineSends() {
        assertThat(output).contains("mana_0 sends inline: false", "mlx5_1 sends inline: true");
    }

    @Test
    void aDeviceThatTakesOneBufferForASendGetsCopies() {
        assertThat(output).contains("sent in place: 0.");
    }
}
