package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What peers see of a JVM that exits with its channels open. */
class ExitTest {
    private static final int SIZE = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder atServer = new Recorder();

    enum Way {
        /** It calls {@code System.exit} right after a write, without waiting for that. */
        EXIT,
        /** It calls that in the task that writes. */
        EXIT_ON_THE_LOOP,
        /** It moves the channel to another loop, and calls that as soon as the write has begun. */
        EXIT_AFTER_A_MOVE,
        /** It half-closes, so that its writes succeed before they are sent, and exits. */
        EXIT_AFTER_A_HALF_CLOSE,
        SIGTERM,
        /** It exits, and its own shutdown hook goes on writing after ours is done, on old and new channels. */
        HOOK,
        NO_LINGER
    }

    public static final class Client {
        public static void main(String[] args) throws Exception {
            Way way = Way.valueOf(args[1]);
            Rig rig = new Rig();
            rig.client.option(ChannelOption.SO_LINGER, way == Way.NO_LINGER ? 0 : -1);
            InetSocketAddress server = new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0]));
            RdmaChannel channel = rig.connect(server, new Recorder());
            if (way == Way.EXIT_AFTER_A_MOVE) {
                Await.success(channel.deregister());
                Await.success(rig.servers.register(channel));
            }
            Rig.onLoop(channel, () -> {
                ChannelFuture write = channel.writeAndFlush(Pattern.bytes(channel.alloc(), 0, SIZE));
                switch (way) {
                    case EXIT_ON_THE_LOOP -> System.exit(0);
                    case EXIT_AFTER_A_HALF_CLOSE -> channel.shutdownOutput();
                    default -> write.addListener(written -> System.out.println("written"));
                }
            });
            switch (way) {
                case SIGTERM -> {}
                case HOOK -> {
                    Runtime.getRuntime().addShutdownHook(new Thread(() -> sayGoodbye(rig, channel, args[2])));
                    System.exit(0);
                }
                default -> System.exit(0);
            }
        }

        private static void sayGoodbye(Rig rig, Channel channel, String otherPort) {
            try {
                Await.until(
                        "our hook is done",
                        () -> Thread.getAllStackTraces().keySet().stream()
                                .noneMatch(thread -> thread.getName().equals("rdma-exit")));
                Channel late = rig.connect(
                        new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(otherPort)), new Recorder());
                late.writeAndFlush(Pattern.bytes(late.alloc(), 0, 100)).sync();
                channel.writeAndFlush(Pattern.bytes(channel.alloc(), SIZE, SIZE))
                        .sync();
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        }
    }

    private Jvm start(Way way, int otherPort) throws Exception {
        return Jvm.start(Client.class, "" + rig.listen(atServer).getPort(), way.name(), "" + otherPort);
    }

    @ParameterizedTest
    @EnumSource(names = {"EXIT", "EXIT_ON_THE_LOOP", "EXIT_AFTER_A_MOVE", "EXIT_AFTER_A_HALF_CLOSE"})
    void thePeerGetsTheBytesAndThenACleanEnd(Way way) throws Exception {
        try (Jvm client = start(way, 0)) {
            client.awaitExit(0);
        }

        atServer.awaitCleanEnd(SIZE);
        assertThat(rig.servers.stats().cleanCloses()).isEqualTo(1);
    }

    @Test
    void sigtermIsACleanEndEvenForAPausedReader() throws Exception {
        CompletableFuture<Channel> child = new CompletableFuture<>();
        rig.server.childOption(ChannelOption.AUTO_READ, false);
        InetSocketAddress server = rig.listen(Rig.each(
                channel -> child.complete(channel.pipeline().addLast(atServer).channel())));
        try (Jvm client = Jvm.start(Client.class, "" + server.getPort(), "SIGTERM")) {
            client.awaitLine("written");
            client.signal("TERM");
            client.awaitExit(143);
        }
        Await.until("the server knows", () -> rig.servers.stats().connections() == 0);
        Await.result(child).config().setAutoRead(true);

        atServer.awaitCleanEnd(SIZE);
    }

    @Test
    void theApplicationsHooksCanStillUseTheirChannels() throws Exception {
        Recorder late = new Recorder();
        try (Jvm client = start(Way.HOOK, rig.listen(late).getPort())) {
            assertThat(client.awaitExit(0)).doesNotContain("Exception");
        }

        atServer.awaitCleanEnd(2 * SIZE);
        late.awaitCleanEnd(100);
    }

    @Test
    void aLingerOfZeroStillResets() throws Exception {
        try (Jvm client = start(Way.NO_LINGER, 0)) {
            client.awaitExit(0);
        }

        assertThat(atServer.awaitFailure()).hasMessageContaining("reset");
    }

    @ParameterizedTest
    @EnumSource(names = {"EXIT", "EXIT_AFTER_A_HALF_CLOSE"})
    void aPeerThatFreezesDoesNotHoldTheExitUp(Way way) throws Exception {
        CompletableFuture<Void> exited = new CompletableFuture<>();
        Recorder atServer = new Recorder() {
            @Override
            public void channelReadComplete(ChannelHandlerContext ctx) throws Exception {
                if (received() > SIZE / 32) {
                    Await.result(exited);
                }
            }
        };
        try (Jvm client = Jvm.start(Client.class, "" + rig.listen(atServer).getPort(), way.name())) {
            client.awaitExit(0);
        } finally {
            exited.complete(null);
        }

        atServer.awaitEvent("inactive");
        assertThat(atServer.received() == SIZE || !atServer.errors.isEmpty())
                .as("a stream that was cut short ends with an error")
                .isTrue();
    }
}
