package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The connections of a shared endpoint get their completions in one batch, so one's exception must stay its own. */
class FailingCompletionTest {
    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("shm").build());

    /** Throws what the stream does not expect of an allocator. */
    private static final class BrokenAllocator extends AbstractByteBufAllocator {
        @Override
        protected ByteBuf newHeapBuffer(int capacity, int maxCapacity) {
            throw new NoClassDefFoundError("broken");
        }

        @Override
        protected ByteBuf newDirectBuffer(int capacity, int maxCapacity) {
            throw new NoClassDefFoundError("broken");
        }

        @Override
        public boolean isDirectBufferPooled() {
            return false;
        }
    }

    @Test
    void anExceptionEndsItsConnectionAndTheRestOfTheBatchArrives() throws Exception {
        rig.server.childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0);
        Recorder unlucky = new Recorder();
        Recorder neighbour = new Recorder();
        Rig.Pair first = rig.pair(new Recorder(), unlucky);
        Rig.Pair second = rig.pair(new Recorder(), neighbour);
        first.child().config().setAllocator(new BrokenAllocator());
        CountDownLatch paused = new CountDownLatch(1);
        CountDownLatch bothSent = new CountDownLatch(1);
        rig.servers.submit(() -> {
            paused.countDown();
            bothSent.await();
            return null;
        });
        paused.await();

        try {
            Await.success(
                    first.client().writeAndFlush(Pattern.bytes(first.client().alloc(), 0, 10)));
            Await.success(
                    second.client().writeAndFlush(Pattern.bytes(second.client().alloc(), 0, 10)));
        } finally {
            bothSent.countDown();
        }

        neighbour.awaitBytes(10);
        assertThat(unlucky.awaitFailure()).hasRootCauseInstanceOf(NoClassDefFoundError.class);
    }
}
