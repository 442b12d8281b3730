package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.unix.IntegerUnixChannelOption;
import java.net.BindException;
import java.net.StandardSocketOptions;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code SO_REUSEPORT}, and the other options that only a plain socket can take. */
class SharedPortTest {
    @AutoClose
    private final Rig rig = new Rig();

    @AutoClose
    private final Logged logged = new Logged();

    static List<Arguments> spellings() {
        return List.of(
                Arguments.of(EpollChannelOption.SO_REUSEPORT, true),
                Arguments.of(NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT), true),
                Arguments.of(new IntegerUnixChannelOption("by level and number", 1, 15), 1));
    }

    private void use(String providers) {
        rig.server.option(RdmaChannelOption.PROVIDERS, providers);
        rig.client.option(RdmaChannelOption.PROVIDERS, providers);
    }

    @ParameterizedTest
    @MethodSource("spellings")
    <T> void twoListenersShareAPlainSocketsPort(ChannelOption<T> option, T value) throws Exception {
        use("socket");
        Set<Channel> parents = ConcurrentHashMap.newKeySet();
        rig.server.option(option, value).childHandler(Rig.each(child -> {
            parents.add(child.parent());
            child.pipeline().addLast(new Echo());
        }));
        Channel first = Await.success(rig.server.bind()).channel();
        Channel second = Await.success(rig.server.bind(first.localAddress())).channel();

        Await.until("each has had a client", () -> {
            Await.success(rig.assertEchoes(first.localAddress(), 10).close());
            return parents.size() == 2;
        });
        assertThat(second.config().getOption(option)).isEqualTo(value);
        assertThat(logged.warnings).isEmpty();
    }

    @Test
    void anyOtherProviderRefusesItByName() throws Exception {
        rig.server.option(EpollChannelOption.SO_REUSEPORT, true);
        Channel first = rig.bind(new Echo());

        assertThat(Await.failure(rig.server.childHandler(new Echo()).bind(first.localAddress())))
                .isInstanceOf(BindException.class)
                .hasMessageContainingAll("SO_REUSEPORT", Environment.PROVIDER, "list the socket provider");
        assertThat(logged.warnings).singleElement().asString().contains("SO_REUSEPORT", Environment.PROVIDER);
    }

    @Test
    void aDatagramChannelRefusesItByName() throws Exception {
        Bootstrap bootstrap = new Bootstrap()
                .group(rig.servers)
                .channel(RdmaDatagramChannel.class)
                .option(EpollChannelOption.SO_REUSEPORT, true)
                .handler(new Echo());
        Channel first = Await.success(bootstrap.bind(Environment.anyPort())).channel();

        assertThat(Await.failure(bootstrap.bind(first.localAddress())))
                .isInstanceOf(BindException.class)
                .hasMessageContaining("SO_REUSEPORT");
    }

    @Tag("guest")
    @Test
    void theSecondListenerTakesOverVerbsWhenTheFirstHasClosed() throws Exception {
        use("verbs,socket");
        rig.server.option(EpollChannelOption.SO_REUSEPORT, true);
        Channel first = rig.bind(new Echo());
        rig.server.localAddress(first.localAddress());
        rig.bind(new Echo());
        assertThat(logged.warnings).anyMatch(line -> line.contains("SO_REUSEPORT cannot share it on verbs"));

        Await.success(first.close());

        use("verbs");
        Await.until(
                "verbs is served",
                () -> Await.done(rig.tryConnect(first.localAddress())).isSuccess());
        rig.assertEchoes(first.localAddress(), 10);
    }

    @Test
    void epollsOtherOptionsReachAPlainSocket() throws Exception {
        use("socket");
        rig.server.option(EpollChannelOption.IP_FREEBIND, true);
        Channel listener = rig.bind(new Echo());

        assertThat(listener.config().setOption(EpollChannelOption.TCP_DEFER_ACCEPT, 1))
                .isTrue();

        assertThat(listener)
                .extracting(
                        "core.acceptor.sockets.socket.config.freeBind",
                        "core.acceptor.sockets.socket.config.tcpDeferAccept")
                .containsExactly(true, 1);
        rig.assertEchoes(listener.localAddress(), 10);
    }

    @Test
    void anOptionThatTheKernelRefusesFailsTheBindByName() throws Exception {
        use("socket");
        rig.server.option(new IntegerUnixChannelOption("NO_SUCH_OPTION", 1, 9999), 1);

        assertThat(Await.failure(rig.server.childHandler(new Echo()).bind()))
                .isInstanceOf(BindException.class)
                .hasMessageContaining("NO_SUCH_OPTION");
    }

    @Test
    void aRefusedValueLeavesTheEarlierOneInPlace() throws Exception {
        use("socket");
        ChannelOption<Integer> timeToLive = new IntegerUnixChannelOption("IP_TTL by level and number", 0, 2);
        rig.server.option(timeToLive, 7);
        Channel listener = rig.bind(new Echo());

        assertThatThrownBy(() -> listener.config().setOption(timeToLive, 1000)).hasMessageContaining("IP_TTL");

        assertThat(listener.config().getOption(timeToLive)).isEqualTo(7);
    }
}
