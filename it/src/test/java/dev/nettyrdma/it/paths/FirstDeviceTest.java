package dev.nettyrdma.it.paths;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.it.Shell;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server starts before its machine's first device. The rails stay for the other tests, and are only hidden from it. */
@Tag("guest")
@Order(1)
class FirstDeviceTest {
    private static final String DEVICES = "/sys/class/infiniband";

    public static void main(String[] args) throws Exception {
        Rig rig = Rails.rig("verbs,socket", 1);
        rig.server.localAddress(0);
        System.out.println("port " + rig.listen(new Echo()).getPort());
    }

    @Test
    void aListenerThatHadOnlyItsSocketAddsVerbs() throws Exception {
        List<String> command = new ArrayList<>(
                List.of("unshare", "--mount", "sh", "-c", "mount -t tmpfs none " + DEVICES + " && exec \"$@\"", "-"));
        command.addAll(Jvm.command(FirstDeviceTest.class));
        try (Jvm jvm = new Jvm(command, Map.of());
                Rig rig = Rails.rig("verbs,socket", 1)) {
            InetSocketAddress server = new InetSocketAddress("10.1.0.2", Integer.parseInt(jvm.awaitLine("port ")));
            rig.client.localAddress("10.1.0.1", 0);
            Recorder echoes = new Recorder();
            RdmaChannel early = rig.connect(server, echoes);
            assertThat(early.provider()).isEqualTo("socket");

            Shell.run("nsenter --mount --target " + jvm.handle().pid() + " umount " + DEVICES);

            assertThat(jvm.awaitLine("INFO: A device has appeared")).endsWith("has [verbs, socket]");
            rig.client.option(RdmaChannelOption.PROVIDERS, "verbs");
            assertThat(rig.assertEchoes(server, 200_000).device()).isEqualTo("rxe_near1");
            rig.client.option(RdmaChannelOption.PROVIDERS, "socket");
            assertThat(rig.assertEchoes(server, 200_000).provider()).isEqualTo("socket");
            echoes.assertEchoes(early, 200_000);
        }
    }
}
