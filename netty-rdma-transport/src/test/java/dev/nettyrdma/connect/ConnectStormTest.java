package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.assertj.core.util.introspection.PropertyOrFieldSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Many clients at once. The listener must deal with a few in each turn, so that its loop's other work goes on. */
class ConnectStormTest {
    private static final int CLIENTS = Environment.SLOWDOWN == 1 ? 400 : 100;

    @AutoClose
    private final Rig rig = new Rig();

    @AutoClose
    private final Logged logged = new Logged();

    private final EventLoop loop = rig.servers.next();

    ConnectStormTest() {
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
    }

    private static Collection<?> field(Channel listener, String path) {
        return (Collection<?>) PropertyOrFieldSupport.EXTRACTION.getValueOf("core.acceptor." + path, listener);
    }

    /** Returns the most by which a number changes between two of the loop's rounds of tasks, from now on. */
    private AtomicLong largestStepOf(LongSupplier number) throws InterruptedException {
        AtomicLong largest = new AtomicLong();
        Await.success(loop.submit(() -> watch(number, number.getAsLong(), largest)));
        return largest;
    }

    private void watch(LongSupplier number, long before, AtomicLong largest) {
        long now = number.getAsLong();
        largest.accumulateAndGet(Math.abs(now - before), Math::max);
        if (!loop.isShuttingDown()) {
            loop.schedule(() -> watch(number, now, largest), 1, TimeUnit.NANOSECONDS);
        }
    }

    private List<ChannelFuture> connectAll(Channel listener) {
        return Stream.generate(() -> rig.tryConnect(listener.localAddress()))
                .limit(CLIENTS)
                .toList();
    }

    @Test
    void aPausedListenerAcceptsItsBacklogAFewAtATime() throws Exception {
        rig.server.option(ChannelOption.AUTO_READ, false);
        Channel listener = rig.bind(new Echo());
        AtomicLong step = largestStepOf(() -> rig.servers.stats().connections());
        // Hold the loop until the requests are on their way, so that they all grow old together.
        CompletableFuture<Void> sent = new CompletableFuture<>();
        loop.submit(() -> Await.result(sent));
        List<ChannelFuture> connects = connectAll(listener);
        Await.nextTurn(rig.clients.next());
        Await.assertStays(() -> assertThat(connects).noneMatch(ChannelFuture::isDone));
        sent.complete(null);

        for (ChannelFuture connect : connects) {
            Await.success(connect);
        }
        Await.nextTurn(loop);
        assertThat(step.get()).isBetween(1L, 48L);
    }

    @Test
    void aClosingListenerRejectsItsBacklogAFewAtATime() throws Exception {
        rig.server.option(ChannelOption.AUTO_READ, false).option(ChannelOption.SO_BACKLOG, CLIENTS);
        Channel listener = rig.bind(new Echo());
        for (ChannelFuture connect : connectAll(listener)) {
            Await.success(connect);
        }
        List<ChannelFuture> waiting = connectAll(listener);
        Await.until(
                "the backlog is full", () -> field(listener, "listener.waiting").size() == CLIENTS);
        Collection<?> accepted = field(listener, "ready");
        Collection<?> unsettled = (Collection<?>) PropertyOrFieldSupport.EXTRACTION.getValueOf(
                "unsettled", field(listener, "listener.endpoints").iterator().next());
        AtomicLong step = largestStepOf(() -> accepted.size() + unsettled.size());

        Await.success(listener.close());

        for (ChannelFuture connect : waiting) {
            assertThat(Await.failure(connect)).isInstanceOf(ConnectException.class);
        }
        Await.until("the accepted ones are gone", () -> rig.servers.stats().connections() == 0);
        Await.nextTurn(loop);
        // Between two rounds of tasks a loop takes up to two turns, and each can dispatch three times.
        assertThat(step.get()).isBetween(1L, 8L * Chores.BATCH);
    }

    @Test
    void aStormOfSilentClientsIsNotTakenForALackOfDescriptors() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "tcp").option(ChannelOption.SO_BACKLOG, 8);
        rig.client.option(RdmaChannelOption.PROVIDERS, "tcp");
        InetSocketAddress server = rig.listen(new Echo());
        int count = Environment.scaled(2000);
        List<Socket> sockets = new ArrayList<>();
        try {
            while (sockets.size() < count) {
                sockets.add(new Socket(server.getAddress(), server.getPort()));
            }
            rig.assertEchoes(server, 10);

            Await.until("only the backlog is kept", () -> rig.servers.stats().turnedAway() >= count - 8);
            assertThat(logged.warnings).singleElement().asString().contains("turnedAway()");
        } finally {
            for (Socket socket : sockets) {
                socket.close();
            }
        }
    }
}
