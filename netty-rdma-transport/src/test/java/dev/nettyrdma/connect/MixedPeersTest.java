package dev.nettyrdma.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.provider.ListenerName;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** One port for peers of ours and stock ones, and rules that choose between them. */
class MixedPeersTest {
    private static final String FAST = Environment.PROVIDER.equals("verbs") ? "verbs" : "shm";
    private static final String RULES = "dev.nettyrdma.rules";

    @AutoClose
    private final Rig rig = new Rig(
            1,
            RdmaConfig.builder()
                    .providers(FAST.equals("shm") ? "shm,verbs,socket" : "verbs,socket")
                    .build());

    @Test
    void oneListenerServesOurClientsAndStockOnesAndHidesHow() throws Exception {
        BlockingQueue<RdmaChannel> children = new LinkedBlockingQueue<>();
        InetSocketAddress server = rig.listen(Rig.each(child -> {
            child.pipeline().addLast(new Echo());
            children.add(child);
        }));

        RdmaChannel ours = rig.assertEchoes(server, 100_000);
        RdmaChannel child = children.take();

        assertThat(ours.provider()).isEqualTo(FAST);
        assertThat(List.of(ours.remoteAddress(), child.localAddress())).containsOnly(server);
        assertThat(child.remoteAddress()).isEqualTo(ours.localAddress());
        try (Socket stock = new Socket(server.getAddress(), server.getPort())) {
            stock.getOutputStream().write(42);
            assertThat(stock.getInputStream().read()).isEqualTo(42);
            assertThat(children.take().provider()).isEqualTo("socket");
        }
    }

    @Test
    void aStockServerSeesOneConnectionAndOnlyTheApplicationsBytes() throws Exception {
        try (ServerSocket stock = new ServerSocket(0, 5, Environment.ADDRESS)) {
            assertOnlyHelloArrives(rig, stock);
        }
    }

    private static void assertOnlyHelloArrives(Rig from, ServerSocket stock) throws Exception {
        from.connect(stock.getLocalSocketAddress(), new Recorder())
                .writeAndFlush(Unpooled.copiedBuffer("hello", UTF_8))
                .addListener(ChannelFutureListener.CLOSE);
        try (Socket first = stock.accept()) {
            assertThat(first.getInputStream().readAllBytes()).asString(UTF_8).isEqualTo("hello");
        }
        stock.setSoTimeout((int) Await.MOMENT.toMillis());
        assertThatThrownBy(stock::accept).isInstanceOf(SocketTimeoutException.class);
    }

    /** Listens with shm and socket until it is killed. */
    public static final class Server {
        public static void main(String[] arguments) throws Exception {
            Rig rig = new Rig(1, RdmaConfig.builder().providers("shm,socket").build());
            System.out.println("port " + rig.listen(new Echo()).getPort());
        }
    }

    @Test
    void theNameOfAKilledListenerDoesNotMisleadAClientOfItsStockSuccessor() throws Exception {
        InetSocketAddress address;
        try (Rig local = new Rig(1, RdmaConfig.builder().providers("shm,socket").build())) {
            try (Jvm server = Jvm.start(Server.class)) {
                address = new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(server.awaitLine("port ")));
                RdmaChannel client = local.assertEchoes(address, 1000);
                assertThat(client.provider()).isEqualTo("shm");
                Await.success(client.close());
            }
            assertThat(ListenerName.find(address)).isNull();
            try (ServerSocket stock = new ServerSocket(address.getPort(), 5, address.getAddress())) {
                assertOnlyHelloArrives(local, stock);
            }
        }
    }

    @Test
    void aClosedListenerTakesItsNameBack() throws Exception {
        try (Rig local = new Rig(1, RdmaConfig.builder().providers("shm,socket").build())) {
            Channel listener = local.bind(new Echo());
            InetSocketAddress address = (InetSocketAddress) listener.localAddress();
            assertThat(ListenerName.find(address)).isNotNull();

            Await.success(listener.close());

            assertThat(ListenerName.find(address)).isNull();
        }
    }

    @Test
    void rulesChooseByPortAndSubnetAndWhatTheyLeaveOutIsNeverTried() throws Exception {
        InetSocketAddress cluster = rig.listen(new Echo());
        InetSocketAddress database = rig.listen(new Echo());
        System.setProperty(
                RULES,
                ":" + database.getPort() + "=socket; " + Environment.ADDRESS.getHostAddress() + "/24=" + FAST
                        + ",socket");
        try (Rig ruled = new Rig(1, RdmaConfig.builder().providers("socket").build())) {
            assertThat(ruled.assertEchoes(cluster, 10).provider()).isEqualTo(FAST);
            assertThat(ruled.assertEchoes(database, 10).provider()).isEqualTo("socket");
            assertThat(ruled.clients.stats().fallbacks()).isZero();
            assertThat(rig.assertEchoes(ruled.listen(new Echo()), 10).provider())
                    .as("to a listener under the rules")
                    .isEqualTo(FAST);

            ruled.client.option(RdmaChannelOption.PROVIDERS, "socket");
            assertThat(ruled.assertEchoes(cluster, 10).provider())
                    .as("a channel's own list")
                    .isEqualTo("socket");
        } finally {
            System.clearProperty(RULES);
        }
    }
}
