package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Providers;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PollerTest {
    private final List<String> calls = new ArrayList<>();

    private final class Host implements Engine.Host, Engine.Watch {
        @Override
        public Engine.Watch watch(int fileDescriptor, Runnable onReadable) {
            calls.add("watch");
            return this;
        }

        @Override
        public void setMuted(boolean muted) {
            calls.add(muted ? "mute" : "unmute");
        }

        @Override
        public void cancel() {
            calls.add("cancel");
        }

        @Override
        public void setInUse(boolean inUse) {}
    }

    /**
     * Muting matters because adding a descriptor to epoll again takes milliseconds with thousands of sockets behind it.
     */
    @Test
    void aBusyQueueIsMutedAndNeverWatchedAnew() throws Exception {
        Engine engine = new Engine(ImmediateEventExecutor.INSTANCE, new Host(), new Counters());
        try (Info info = Catalog.template(Providers.TCP);
                Fabric fabric = Fabric.open(info)) {
            Poller busy = new Poller(engine, fabric.openEventQueue(), engine.eventQueues()) {
                @Override
                protected int read() {
                    return 1;
                }

                @Override
                protected void onFailure(IOException error) {
                    calls.add(error.toString());
                }
            };
            busy.start();
            for (int check = 0; check < 5; check++) {
                busy.poll();
                assertThat(busy.armIfIdle()).isFalse();
            }
            busy.arm();
            busy.arm();
            busy.close();
        }
        assertThat(calls).containsExactly("watch", "mute", "unmute", "cancel");
    }
}
