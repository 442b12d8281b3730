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
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelOption;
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
        // How many buffers a burst takes depends a little on timing. The window caps the large ones, and a second
        // connection leaves room for more small ones.
        rig.server.childOption(ChannelOption.SO_RCVBUF, 128 << 10);
        Rig.Pair idle = rig.pair(new Recorder(), new Recorder());
        Recorder reader = new Recorder();
        Rig.Pair pair = rig.pair(new Recorder(), reader);
        burst(pair, reader);
        long registered = registrations();
        long pinned = RegisteredMemory.get().pinned().used();
        assertThat(registered).isPositive();

        pause(pinned);
        burst(pair, reader);
        assertThat(registrations()).as("on the same connection").isEqualTo(registered);

        Await.success(pair.client().close());
        Await.success(idle.client().close());
        pause(pinned / 2);
        reader = new Recorder();
        pair = rig.pair(new Recorder(), reader);
        burst(pair, reader);
        assertThat(registrations()).as("on a new connection").isEqualTo(registered);

        Await.success(pair.client().close());
        Await.until("it is unpinned", () -> RegisteredMemory.get().pinned().used() == 0);
    }

    private static void pause(long pinnedAtLeast) throws InterruptedException {
        Await.assertStays(
                PAUSE, () -> assertThat(RegisteredMemory.get().pinned().used()).isGreaterThanOrEqualTo(pinnedAtLeast));
    }

    /** Sends one buffer at a time, and has a byte confirm each, so that each burst needs the same memory. */
    private static void burst(Rig.Pair pair, Recorder reader) throws Exception {
        RdmaChannel client = pair.client();
        Recorder replies = client.pipeline().get(Recorder.class);
        for (int i = 0; i < 8; i++) {
            long offset = reader.received();
            Rig.onLoop(client, () -> client.writeAndFlush(Pattern.bytes(client.alloc(), offset, SIZE)));
            reader.awaitBytes(offset + SIZE);
            long replied = replies.received();
            pair.child().writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, replied, 1));
            replies.awaitBytes(replied + 1);
        }
    }

    private long registrations() {
        return rig.clients.stats().registrations() + rig.servers.stats().registrations();
    }
}
