package dev.nettyrdma.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An attempt that a client gives up before it falls back. The server's handlers must see one connection, as on TCP. */
class AbandonedConnectTest {
    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("shm,tcp").build());

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aClientThatFallsBackCausesNoResetAtTheServer(boolean accepting) throws Exception {
        List<Recorder> children = new CopyOnWriteArrayList<>();
        rig.server.option(ChannelOption.AUTO_READ, accepting);
        Channel listener = rig.bind(Rig.each(child -> {
            Recorder recorder = new Recorder();
            child.pipeline().addLast(recorder);
            children.add(recorder);
        }));
        CompletableFuture<Void> fellBack = new CompletableFuture<>();
        rig.servers.submit(() -> Await.result(fellBack));
        rig.client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 4000);
        ChannelFuture connect = rig.tryConnect(listener.localAddress());
        Await.assertStays(
                Duration.ofMillis(2500), () -> assertThat(connect.isDone()).isFalse());
        fellBack.complete(null);

        Channel client = Await.success(connect).channel();
        client.writeAndFlush(Pattern.bytes(client.alloc(), 0, 10));
        listener.config().setAutoRead(true);

        Await.until("the bytes have arrived", () -> children.stream().anyMatch(child -> child.received() == 10));
        assertThat(rig.clients.stats().timedOutFallbacks()).isEqualTo(1);
        Await.assertStays(
                () -> assertThat(children).flatMap(child -> child.events).isEmpty());
    }
}
