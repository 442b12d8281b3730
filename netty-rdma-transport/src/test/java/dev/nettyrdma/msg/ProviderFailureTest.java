package dev.nettyrdma.msg;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_cq_err_entry;
import dev.nettyrdma.bindings.fi_cq_msg_entry;
import dev.nettyrdma.msg.NativeFault.Call;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.lang.foreign.MemorySegment;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Makes libfabric's calls fail. Whatever is affected must end with an error that names the call, and the loop go on.
 */
class ProviderFailureTest {
    private static final int IBV_WC_RETRY_EXC_ERR = 12;

    @ParameterizedTest
    @CsvSource({
        "DOMAIN, fi_domain",
        "EQ_OPEN, fi_eq_open",
        "CQ_OPEN, fi_cq_open",
        "ENDPOINT, fi_endpoint",
        "BIND, fi_ep_bind",
        "ENABLE, fi_enable",
        "CONNECT, fi_connect"
    })
    void eachStepOfConnectingCanFail(Call call, String name) throws Exception {
        try (NativeFault fault = new NativeFault(call);
                Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            fault.failOnce(Fi.FI_ENOMEM(), () -> true);

            assertThat(Await.failure(rig.tryConnect(server)))
                    .hasMessageContainingAll(
                            name + ": Cannot allocate memory", "ulimit -l", Environment.PROVIDER, server.toString());

            rig.assertEchoes(server, 100_000);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"DOMAIN", "EQ_OPEN", "CQ_OPEN", "ENDPOINT", "BIND", "ENABLE", "ACCEPT"})
    void eachStepOfAcceptingCanFail(Call call) throws Exception {
        try (NativeFault fault = new NativeFault(call);
                Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            fault.failOnce(Fi.FI_ENOMEM(), rig.servers.next()::inEventLoop);

            assertThat(Await.failure(rig.tryConnect(server))).isInstanceOf(ConnectException.class);

            rig.assertEchoes(server, 100_000);
        }
    }

    @Tag("guest")
    @ParameterizedTest
    @EnumSource(names = {"DOMAIN", "EQ_OPEN", "CQ_OPEN", "ENDPOINT", "BIND", "ENABLE", "CONNECT"})
    void aFailedStepOnVerbsFallsBackToTcpForAWhile(Call call) throws Exception {
        try (NativeFault fault = new NativeFault(call);
                Rig rig = new Rig(1, RdmaConfig.builder().build())) {
            InetSocketAddress server = rig.listen(new Echo());
            fault.failOnce(Fi.FI_ENOMEM(), () -> true);

            Recorder echoes = new Recorder();
            echoes.assertEchoes(rig.connect(server, echoes), 100_000);

            Await.until("it has moved up", () -> !echoes.moves.isEmpty());
            assertThat(echoes.moves.getFirst().previousProvider()).isEqualTo("tcp");
        }
    }

    @ParameterizedTest
    @CsvSource({"CQ_READ, fi_cq_read", "EQ_READ, fi_eq_read"})
    void aBrokenQueueEndsItsLinksAndNewOnesGetANewQueue(Call call, String name) throws Exception {
        try (NativeFault fault = new NativeFault(call);
                Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            List<Recorder> victims = List.of(new Recorder(), new Recorder());
            for (Recorder victim : victims) {
                rig.connect(server, victim);
            }

            fault.failOnce(Fi.FI_EIO(), rig.clients.next()::inEventLoop);

            for (Recorder victim : victims) {
                assertThat(victim.awaitLoss()).contains("Connection reset", name);
            }
            rig.assertEchoes(server, 100_000);
        }
    }

    @Test
    void aListenerWhoseQueueBreaksListensAgain() throws Exception {
        try (NativeFault fault = new NativeFault(Call.EQ_READ);
                Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            fault.failOnce(Fi.FI_EIO(), rig.servers.next()::inEventLoop);
            rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 500 * Environment.SLOWDOWN);

            // A read that was already under way can let one client in before the queue breaks.
            Await.until("it accepts after the failure", () -> {
                boolean hasFailed = rig.servers.stats().listenerFailures() > 0;
                return Await.done(rig.tryConnect(server)).isSuccess() && hasFailed;
            });

            assertThat(rig.servers.stats().listenerFailures()).isEqualTo(1);
            rig.assertEchoes(server, 100_000);
        }
    }

    /**
     * A NIC fails a send once its retries run out. Soft-RoCE never does, so one completion is turned into that error.
     */
    @Test
    void retriesRunningOutEndThatLinkAlone() throws Exception {
        try (NativeFault read = new NativeFault(Call.CQ_READ);
                NativeFault readError = new NativeFault(Call.CQ_READERR);
                Rig rig = new Rig()) {
            Recorder victim = new Recorder();
            Recorder neighbour = new Recorder();
            rig.client.option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0); // The next completion must be the write's.
            Channel doomed = rig.pair(victim, new Recorder()).client();
            Channel spared = rig.pair(neighbour, new Echo()).client();
            neighbour.assertEchoes(spared, 10);
            Await.assertStays(() -> assertThat(victim.errors).isEmpty());
            AtomicReference<MemorySegment> context = new AtomicReference<>();
            AtomicBoolean struck = new AtomicBoolean();
            read.behave((arguments, original) -> {
                long count = original.call();
                if (count <= 0 || !doomed.eventLoop().inEventLoop() || struck.getAndSet(true)) {
                    return count;
                }
                context.set(fi_cq_msg_entry.op_context((MemorySegment) arguments[1]));
                return -Fi.FI_EAVAIL();
            });
            readError.behave((arguments, original) -> {
                if (context.get() == null || !doomed.eventLoop().inEventLoop()) {
                    return original.call();
                }
                fi_cq_err_entry.op_context((MemorySegment) arguments[1], context.getAndSet(null));
                fi_cq_err_entry.err((MemorySegment) arguments[1], Fi.FI_EIO());
                fi_cq_err_entry.prov_errno((MemorySegment) arguments[1], IBV_WC_RETRY_EXC_ERR);
                return 1;
            });

            doomed.writeAndFlush(Pattern.bytes(doomed.alloc(), 0, 10));

            assertThat(victim.awaitLoss())
                    .contains(
                            "Connection reset",
                            Environment.PROVIDER.equals("verbs") ? "retry counter exceeded" : "error");
            neighbour.assertEchoes(spared, 10);
            assertThat(neighbour.moves).isEmpty();
        }
    }
}
