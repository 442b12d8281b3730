package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.MixedWriter;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A loop whose thread has its interrupt flag set, which Netty's epoll transport ignores. */
class InterruptTest {
    @AutoClose
    private final Rig rig = new Rig();

    @BeforeEach
    void interruptTheLoops() throws Exception {
        Await.success(rig.clients.submit(() -> Thread.currentThread().interrupt()));
        Await.success(rig.servers.submit(() -> Thread.currentThread().interrupt()));
    }

    @Test
    void itStillListensConnectsAndSendsEveryKindOfMessage(@TempDir Path directory) throws Exception {
        Recorder echoes = new Recorder();
        RdmaChannel client = rig.pair(echoes, new Echo()).client();
        MixedWriter writer = new MixedWriter(client, directory);

        for (MixedWriter.Kind kind : MixedWriter.Kind.values()) {
            writer.write(kind, 100_000);
        }
        client.flush();

        echoes.awaitBytes(writer.written());
        assertThat(Await.success(rig.clients.submit(() -> Thread.currentThread().isInterrupted()))
                        .getNow())
                .as("the flag, which is the application's")
                .isTrue();
    }
}
