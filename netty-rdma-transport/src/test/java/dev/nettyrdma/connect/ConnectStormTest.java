package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.connect.OpeningQueue.Ticket;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.embedded.EmbeddedChannel;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.assertj.core.util.introspection.PropertyOrFieldSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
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

    @Tag("guest")
    @Test
    void theWaitForItsTurnIsNotHeldAgainstAConnect() throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");
        InetSocketAddress server = rig.listen(new Echo());
        // The first connect loads classes, which an emulated JVM cannot do within the time limit. So it has none.
        rig.client.option(RdmaChannelOption.PROVIDERS, "verbs");
        Await.success(rig.assertEchoes(server, 10).close());
        rig.client.option(RdmaChannelOption.PROVIDERS, "verbs,tcp");

        // A loop with other work to do, so that few connects are enough to outlast the time limit and its one excuse.
        rig.clients.scheduleWithFixedDelay(() -> LockSupport.parkNanos(100_000_000), 0, 1, TimeUnit.NANOSECONDS);
        List<ChannelFuture> connects =
                Stream.generate(() -> rig.tryConnect(server)).limit(200).toList();

        for (ChannelFuture connect : connects) {
            Await.success(connect);
        }
        assertThat(rig.clients.stats().timedOutFallbacks()).isZero();
    }

    @Tag("guest")
    @Test
    void aStormTowardsADeadHostLeavesRoomForALiveOne() throws Exception {
        rig.server.localAddress(InetAddress.ofLiteral(System.getenv("RDMA_FAR_ADDR")), 0);
        rig.client.localAddress(InetAddress.ofLiteral(System.getenv("RDMA_NEAR_ADDR")), 0);
        InetSocketAddress server = rig.listen(new Echo());
        rig.assertEchoes(server, 10);
        // Nothing has this address on the link between the guest's two devices.
        InetSocketAddress nobody = new InetSocketAddress("198.51.100.100", 7);
        List<ChannelFuture> dead =
                Stream.generate(() -> rig.tryConnect(nobody)).limit(200).toList();

        rig.assertEchoes(server, 10);

        assertThat(dead.stream().filter(ChannelFuture::isDone).count()).isLessThan(100);
    }

    /** Queues connects to the host with this number. Nothing is sent, and an opening ends only if the test ends it. */
    private static List<Ticket> add(OpeningQueue queue, int host, int count) {
        InetAddress address = InetAddress.ofLiteral("127.0.1." + host);
        return Stream.generate(() -> queue.add(address, ticket -> {}))
                .limit(count)
                .toList();
    }

    @Test
    void openingsThatHangHoldUpOnlyTheirOwnHostsAndCountAgainstThose() {
        EmbeddedChannel clock = new EmbeddedChannel();
        clock.freezeTime();
        OpeningQueue queue = new OpeningQueue(clock.eventLoop());
        List<Ticket> dead = new ArrayList<>();
        for (int host = 0; host < OpeningQueue.MAX_PER_LOOP / OpeningQueue.MAX_PER_HOST; host++) {
            dead.addAll(add(queue, host, 50));
        }
        Ticket live = add(queue, 99, 1).getFirst();
        assertThat(live.isWaiting()).isTrue();
        assertThat(live.chargedNanos()).isZero();

        clock.advanceTimeBy(100, TimeUnit.MILLISECONDS);
        clock.runPendingTasks();

        assertThat(live.isWaiting()).isFalse();
        assertThat(dead).filteredOn(ticket -> !ticket.isWaiting()).hasSize(OpeningQueue.MAX_PER_LOOP);
        assertThat(dead).allMatch(ticket -> ticket.chargedNanos() > 0);

        dead.forEach(Ticket::cancel);
        dead.stream().filter(ticket -> !ticket.isWaiting()).forEach(ticket -> ticket.onOpeningEnded(false));
        assertThat(queue.trim()).isFalse();
        live.onOpeningEnded(true);
        assertThat(queue.trim()).isTrue();
    }
}
