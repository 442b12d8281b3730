package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.management.ConnectionStatus;
import dev.nettyrdma.management.ListenerStatus;
import dev.nettyrdma.management.RdmaStatusMXBean;
import dev.nettyrdma.status.Snapshot;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.util.NetUtil;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.util.List;
import java.util.Map;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What {@code netty-rdma status} and the MXBean show of a running JVM. */
@Tag("slow")
class StatusTest {
    private static final long OWN_ID = ProcessHandle.current().pid();

    @AutoClose
    private final Rig rig =
            new Rig(1, RdmaConfig.builder().providers(Agents.MIXED + ",socket").build());

    private static String text(SocketAddress address) {
        return NetUtil.toSocketAddressString((InetSocketAddress) address);
    }

    @Test
    void eachConnectionHasItsProviderItsBytesAndTheReasonForAFallback() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        RdmaChannel ours = rig.assertEchoes(server, 5000);
        try (ServerSocket stock = new ServerSocket(0, 2, Environment.ADDRESS)) {
            rig.connect(stock.getLocalSocketAddress(), new Recorder());
            rig.connect(stock.getLocalSocketAddress(), new Recorder());

            Snapshot status = Status.of(OWN_ID);

            String device = Agents.MIXED.equals("verbs") ? System.getenv("RDMA_DEV") : "";
            String host = server.getAddress().getHostAddress();
            assertThat(status.connections())
                    .contains(new ConnectionStatus(
                            text(ours.localAddress()),
                            text(server),
                            Agents.MIXED,
                            device,
                            5000,
                            5000,
                            "",
                            host + " to " + host,
                            List.of()));
            assertThat(status.connections())
                    .filteredOn(one -> one.remoteAddress().equals(text(stock.getLocalSocketAddress())))
                    .hasSize(2)
                    .allMatch(one -> one.provider().equals("socket")
                            && one.whyNotFirstChoice().startsWith(Agents.MIXED + " ["));
            assertThat(status.listeners())
                    .contains(new ListenerStatus(text(server), List.of(Agents.MIXED, "socket"), ""));
            assertThat(Status.run(0, " " + OWN_ID))
                    .containsPattern(text(ours.localAddress()) + " +" + text(server) + " +" + Agents.MIXED);
            assertThat(ours.toString()).contains(Agents.MIXED);
        }
    }

    @Test
    void aJmxConsoleNeedsNoClassOfOurs() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        rig.assertEchoes(server, 10);
        MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
        ObjectName name = new ObjectName(RdmaStatusMXBean.NAME);
        Await.until("the bean is registered", () -> beans.isRegistered(name));

        assertThat((CompositeData[]) beans.getAttribute(name, "Connections"))
                .anyMatch(one -> one.get("remoteAddress").equals(text(server))
                        && one.get("provider").equals(Agents.MIXED));
    }

    @Test
    void whatIsNoJvmOfOursIsSaidToBeSo() throws Exception {
        try (Jvm other = new Jvm(List.of("sleep", "600"), Map.of())) {
            assertThat(Status.run(1, String.valueOf(other.handle().pid())))
                    .contains("has no event loop of netty-rdma's");
        }
        assertThat(Status.run(1, "99999999")).contains("there is no process 99999999");
        assertThat(Status.run(2, "spark")).contains("'spark' is not a process id");
    }
}
