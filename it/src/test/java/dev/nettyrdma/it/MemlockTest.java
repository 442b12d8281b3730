package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server that is not root, under a memlock limit. */
@Tag("guest")
class MemlockTest {
    private static final int SIZE = 200_000;

    @AutoClose
    private final Rig rig = new Rig();

    static Jvm startServer(String memlock, int loops, Map<String, String> environment) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                "prlimit", "--memlock=" + memlock, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
        // This capability lets the other user read the class path.
        command.addAll(List.of("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"));
        command.addAll(Jvm.command(EchoServer.class, "-Dio.netty.native.workdir=/dev/shm", "" + loops));
        return new Jvm(command, environment);
    }

    @Test
    void eightMibServeFiftyBusyConnectionsOn128Loops() throws Exception {
        try (Jvm server = startServer("8388608", 128, Map.of())) {
            InetSocketAddress address = EchoServer.addressOf(server);
            List<Recorder> all = new ArrayList<>();
            for (int i = 0; i < 50; i++) {
                all.add(new Recorder());
                rig.connect(address, all.getLast()).writeAndFlush(Pattern.bytes(RdmaByteBufAllocator.DEFAULT, 0, SIZE));
            }

            for (Recorder echoes : all) {
                echoes.awaitBytes(SIZE);
            }
            assertThat(rig.clients.stats().connections("verbs")).isEqualTo(50);
        }
    }

    @Test
    void aSpentLimitIsNamedAndServiceResumes() throws Exception {
        try (Jvm server = startServer("262144", 1, Map.of())) {
            InetSocketAddress address = EchoServer.addressOf(server);
            List<Channel> clients = new ArrayList<>();
            Throwable refusal = rig.connectUntilRefused(address, clients);

            assertThat(clients).hasSizeBetween(1, 6);
            assertThat(refusal).isInstanceOf(ConnectException.class);
            Await.until(
                    "the server's log names the limit",
                    () -> server.output().contains("of 256 KiB in use; raise the memlock limit"));
            Await.success(clients.getFirst().close());
            Await.until("the server has room for one more", () -> {
                Recorder echoes = new Recorder();
                ChannelFuture retry =
                        Await.done(rig.client.clone().handler(echoes).connect(address));
                if (retry.isSuccess()) {
                    echoes.assertEchoes(retry.channel(), SIZE);
                }
                return retry.isSuccess();
            });
        }
    }
}
