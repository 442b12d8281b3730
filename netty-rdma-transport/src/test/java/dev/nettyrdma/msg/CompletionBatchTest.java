package dev.nettyrdma.msg;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A handler that throws on one completion, among others that were read with it. */
class CompletionBatchTest {
    @AutoClose
    private final Rig rig = new Rig();

    @Test
    void theRestOfTheBatchIsStillReported() throws Exception {
        CompletableFuture<Channel> accepted = new CompletableFuture<>();
        AtomicLong reported = new AtomicLong();
        try (RawPeer peer = new RawPeer(
                rig.listen(Rig.each(child -> accepted.complete(
                        child.pipeline().addLast(new Recorder()).channel()))),
                RawPeer.goodHello())) {
            Channel child = Await.result(accepted);
            for (int i = 0; i < 3; i++) {
                Await.success(child.writeAndFlush(Pattern.bytes(child.alloc(), i, 1)));
                Await.nextTurn(child.eventLoop());
            }
            peer.onCompletion = () -> {
                reported.incrementAndGet();
                throw new IllegalStateException("as arranged");
            };

            Await.until("all three are reported", () -> peer.poll() && reported.get() >= 3);
        }
        assertThat(reported).hasValue(3);
    }
}
