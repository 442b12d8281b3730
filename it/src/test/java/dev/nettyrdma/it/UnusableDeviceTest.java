package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.examples.doctor.Doctor;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** Late, since it takes every interface of the guest down and up again. */
@Tag("guest")
@Order(Integer.MAX_VALUE - 1)
class UnusableDeviceTest {
    private static final String EACH = "for link in $RDMA_IFACE near far; do %s; done";

    /** libfabric lists the devices once in a process. */
    public static void main(String[] args) {
        System.out.println(Catalog.whyAbsent(Providers.VERBS));
    }

    private static String doctor() {
        StringWriter out = new StringWriter();
        new CommandLine(new Doctor()).setOut(new PrintWriter(out)).execute();
        return out.toString();
    }

    @Test
    void noAddressAndNoLinkAreNamedAndAListenerOutlastsThem() throws Exception {
        try (Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            assertThat(doctor())
                    .containsPattern("rxe0 port 1 +ACTIVE, Ethernet, on .rdma0.")
                    .containsPattern("OK +verbs on [^ ]+: a message came back");
            try {
                Shell.run(EACH.formatted("ip addr flush dev $link"));
                assertThat(doctor())
                        .contains("rxe0 port 1: it has no IP address; give one to [rdma0]")
                        .containsPattern("FAILED +verbs: no RDMA port is both active");
                assertThat(Await.failure(rig.server.childHandler(new Echo()).bind()))
                        .hasMessageContaining("not the address of an RDMA interface");

                Shell.run(EACH.formatted("ip link set $link down"));
                assertThat(doctor()).contains("rxe0 port 1: it is DOWN; check the cable");
                try (Jvm jvm = Jvm.start(UnusableDeviceTest.class)) {
                    assertThat(jvm.awaitExit(0)).contains("every RDMA port is down");
                }
            } finally {
                Shell.run(EACH.formatted("ip link set $link up"));
                Shell.run("""
                    ip addr add $RDMA_ADDR/24 dev $RDMA_IFACE
                    ip addr add $RDMA_ADDR6/64 dev $RDMA_IFACE nodad
                    ip addr add $RDMA_NEAR_ADDR/24 dev near
                    ip addr add $RDMA_FAR_ADDR/24 dev far""");
            }
            Await.until(
                    "the listener serves again",
                    () -> Await.done(rig.tryConnect(server)).isSuccess());
        }
    }
}
