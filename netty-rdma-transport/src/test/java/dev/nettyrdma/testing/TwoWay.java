package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;

/** A connection on which both ends write the {@link Pattern} without a break, in every kind of buffer, and check what they read. */
public final class TwoWay {
    public final End client = new End();
    public final End server = new End();
    public final Rig.Pair pair;

    /** One end. */
    public static final class End extends Recorder {
        private final Random random = new Random(1);
        private int writes;

        /** Only the loop changes it, and the test reads it after {@link #stopped}. */
        private long written;

        private volatile boolean writing = true;
        private volatile boolean stopped;

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            writeNext(ctx.channel());
        }

        /** Half of the buffers stay the writer's, which overwrites each as soon as it may. */
        private void writeNext(Channel channel) {
            if (!writing) {
                stopped = true;
                return;
            }
            int length = 1 + (writes++ % 3 == 0 ? 70_000 : 0) + random.nextInt(1 << random.nextInt(19));
            ByteBuf buffer = Pattern.bytes(channel.alloc(), written, length);
            boolean kept = random.nextBoolean();
            written += length;
            channel.writeAndFlush(kept ? buffer.retainedDuplicate() : buffer).addListener(done -> {
                if (kept) {
                    buffer.setZero(0, Math.min(length, 1024)).release();
                }
                if (done.isSuccess()) {
                    channel.eventLoop()
                            .schedule(
                                    () -> writeNext(channel),
                                    Environment.SLOWDOWN == 1 ? 100 : 40_000,
                                    TimeUnit.MICROSECONDS);
                } else {
                    errors.add(done.cause());
                }
            });
        }
    }

    public TwoWay(Rig rig) throws Exception {
        pair = rig.pair(client, server);
    }

    /** Waits until more bytes have arrived in each direction. */
    public void awaitTraffic() throws Exception {
        for (End end : List.of(client, server)) {
            long before = end.received();
            Await.until("more bytes arrive", () -> end.received() > before || !end.errors.isEmpty());
            assertThat(end.errors).isEmpty();
        }
    }

    /** Stops writing, and checks that each end has read exactly what the other wrote, and has seen nothing else but moves. */
    public void assertIntact() throws Exception {
        awaitTraffic();
        for (End end : List.of(client, server)) {
            end.writing = false;
            Await.until("the last write is done", () -> end.stopped || !end.errors.isEmpty());
        }
        client.awaitBytes(server.written);
        server.awaitBytes(client.written);
        assertThat(client.errors).isEmpty();
        assertThat(server.errors).isEmpty();
        assertThat(client.events).isEmpty();
        assertThat(server.events).isEmpty();
    }
}
