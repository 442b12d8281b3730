package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a device has pinned outlives a pause in the traffic, and is given back in the end. */
class RegistrationTest {
    private static final Duration PAUSE = Duration.ofSeconds(4);
    private static final int SIZE = 96 << 10;

    @AutoClose
    private final Rig rig = new Rig();

    @BeforeEach
    void needVerbs() throws Exception {
        assumeTrue(Environment.PROVIDER.equals("verbs"), "no other provider registers memory");
        Await.until("earlier tests' shortages are over", RegisteredMemory.get()::mayKeepWarm);
    }

    @Test
    void burstsAFewSecondsApartRegisterNothing() throws Exception {
        Recorder reader = new Recorder();
        Rig.Pair pair = rig.pair(new Recorder(), reader);
        burst(pair.client(), reader);
        long registered = registrations();
        long pinned = RegisteredMemory.get().pinned().used();
        assertThat(registered).isPositive();

        pause(pinned);
        burst(pair.client(), reader);
        assertThat(registrations()).as("on the same connection").isEqualTo(registered);

        Await.success(pair.client().close());
        pause(pinned / 2);
        reader = new Recorder();
        pair = rig.pair(new Recorder(), reader);
        burst(pair.client(), reader);
        assertThat(registrations()).as("on a new connection").isEqualTo(registered);

        Await.success(pair.client().close());
        Await.until("it is unpinned", () -> RegisteredMemory.get().pinned().used() == 0);
    }

    private static void pause(long pinnedAtLeast) throws InterruptedException {
        Await.assertStays(
                PAUSE, () -> assertThat(RegisteredMemory.get().pinned().used()).isGreaterThanOrEqualTo(pinnedAtLeast));
    }

    /** Sends one buffer at a time, so that each burst needs the same memory. */
    private static void burst(RdmaChannel client, Recorder reader) throws Exception {
        for (int i = 0; i < 8; i++) {
            long offset = reader.received();
            Rig.onLoop(client, () -> client.writeAndFlush(Pattern.bytes(client.alloc(), offset, SIZE)));
            reader.awaitBytes(offset + SIZE);
        }
    }

    private long registrations() {
        return rig.clients.stats().registrations() + rig.servers.stats().registrations();
    }
}
