package dev.nettyrdma.msg;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Many connects, accepts or closes at once, which a loop must spread over its turns. */
class StormTest {
    private static final int CONNECTIONS = 80;

    /** A turn's allowance covers the tasks after it, which see the next turn's count of polls. */
    private static final int MOST_IN_A_TURN = 32;

    @Test
    void queuePairsAreMadeAFewAtATime() throws Exception {
        Map<String, Integer> enabledByTurn = new ConcurrentHashMap<>();
        try (NativeFault calls = new NativeFault(NativeFault.Call.ENABLE);
                Rig rig = new Rig()) {
            EventLoopGroup boss =
                    rig.own(new RdmaEventLoopGroup(1, Environment.config().build()));
            Channel listener = Await.success(new ServerBootstrap()
                            .group(boss, rig.servers)
                            .channel(RdmaServerChannel.class)
                            .childHandler(new Echo())
                            .bind(Environment.anyPort()))
                    .channel();
            rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
            calls.failOnce(0, () -> {
                boolean accepting = rig.servers.next().inEventLoop();
                RdmaStats stats = accepting ? rig.servers.stats() : rig.clients.stats();
                enabledByTurn.merge(
                        (accepting ? "accepts in turn " : "connects in turn ") + stats.polls(), 1, Integer::sum);
                return false;
            });
            // The children pile up in the task queue of their loop, which is held until the last has been fired.
            CountDownLatch fired = new CountDownLatch(CONNECTIONS);
            listener.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext ctx, Object child) {
                    ctx.fireChannelRead(child);
                    fired.countDown();
                }
            });
            rig.servers.submit(() -> fired.await(20, TimeUnit.SECONDS));
            List<ChannelFuture> connects = new ArrayList<>();

            Await.success(rig.clients.submit(() -> {
                while (connects.size() < CONNECTIONS) {
                    connects.add(rig.tryConnect(listener.localAddress()));
                }
            }));

            for (ChannelFuture connect : connects) {
                Await.success(connect);
            }
        }
        assertThat(enabledByTurn.values().stream().mapToInt(count -> count).sum())
                .isGreaterThanOrEqualTo(2 * CONNECTIONS);
        assertThat(enabledByTurn)
                .allSatisfy((turn, count) -> assertThat(count).as(turn).isLessThanOrEqualTo(MOST_IN_A_TURN));
    }

    @Test
    void endpointsAreClosedAFewAtATime() throws Exception {
        try (Rig rig = new Rig()) {
            rig.client.option(ChannelOption.SO_LINGER, 0);
            InetSocketAddress server = rig.listen(new Echo());
            List<Channel> clients = new ArrayList<>();
            while (clients.size() < CONNECTIONS) {
                clients.add(rig.connect(server, new Recorder()));
            }
            RdmaStats servers = rig.servers.stats();
            Await.until("all are accepted", () -> servers.connections() == CONNECTIONS);
            Map<Long, Integer> closedByTurn = new ConcurrentHashMap<>();

            Await.success(rig.clients.submit(() -> clients.forEach(client -> client.close()
                    .addListener(
                            closed -> closedByTurn.merge(rig.clients.stats().polls(), 1, Integer::sum)))));

            Await.until(
                    "every close is done",
                    () -> closedByTurn.values().stream()
                                    .mapToInt(count -> count)
                                    .sum()
                            == CONNECTIONS);
            assertThat(closedByTurn.values()).allMatch(count -> count <= MOST_IN_A_TURN);
            Await.until("the server has seen them all", () -> servers.connections() == 0);
        }
    }
}
