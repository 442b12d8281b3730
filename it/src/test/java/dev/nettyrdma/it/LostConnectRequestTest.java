package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.ChannelOption;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Drops connect requests to a host that has answered on verbs. The kernel resends one only after our attempt has ended. */
@Tag("guest")
class LostConnectRequestTest {
    private static final String DROP_ROCE = """
            nft -f - <<<'table ip fault {
                chain in { type filter hook input priority 0; udp dport 4791 counter drop; }
            }'""";

    @AutoClose
    private final Rig rig = new Rig();

    private InetSocketAddress server;

    /** The client must bind its address, or the traffic bypasses the link. */
    @BeforeEach
    void getAnAnswerOnVerbs() throws Exception {
        rig.server.localAddress(InetAddress.ofLiteral(System.getenv("RDMA_FAR_ADDR")), 0);
        rig.client.localAddress(InetAddress.ofLiteral(System.getenv("RDMA_NEAR_ADDR")), 0);
        rig.server.childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0);
        rig.server.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");
        server = rig.listen(new Echo());
        // These stay open, and so keep the domains open. They send no probes, so every dropped packet is a request.
        rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0);
        rig.connect(server, new Recorder());
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        rig.connect(server, new Recorder());
        rig.client.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");
    }

    @AfterEach
    void mendTheLink() throws Exception {
        Shell.run("nft flush ruleset");
    }

    private String providerOfANewConnection() throws InterruptedException {
        return rig.connect(server, new Recorder()).provider();
    }

    @Test
    void aConnectWhoseRequestIsLostTriesVerbsOnceMore() throws Exception {
        // The quota covers one request.
        Shell.run("modprobe nft_quota; " + DROP_ROCE.replace("counter drop", "quota until 400 bytes counter drop"));

        assertThat(providerOfANewConnection()).isEqualTo("verbs");
        assertThat(Shell.run("nft list ruleset")).contains("counter packets 1 ");
        assertThat(rig.clients.stats().fallbacks()).isZero();
    }

    @Test
    void withNoTimeForThatOnlyThisConnectionFallsBack() throws Exception {
        Shell.run(DROP_ROCE);
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 5900);
        assertThat(providerOfANewConnection()).isEqualTo("tcp");

        mendTheLink();

        assertThat(providerOfANewConnection()).isEqualTo("verbs");
    }

    @Test
    void twoTimeoutsAreRemembered() throws Exception {
        Shell.run(DROP_ROCE);

        assertThat(providerOfANewConnection()).isEqualTo("tcp");
        assertThat(providerOfANewConnection()).isEqualTo("tcp");

        assertThat(rig.clients.stats().timedOutFallbacks()).isEqualTo(1);
        assertThat(rig.clients.stats().rememberedFallbacks()).isEqualTo(1);
    }
}
