package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.stream.ChunkedInput;
import io.netty.handler.stream.ChunkedWriteHandler;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A writer that always has more, and whose peer always keeps up, must leave the loop's other channels their turns. */
class EndlessWriterTest {
    @AutoClose
    private final Rig rig = new Rig();

    /** Yields a chunk only when the peer has read nearly all the earlier ones, so that no write has to wait. */
    private final class PacedInput implements ChunkedInput<ByteBuf> {
        private final Recorder peer;
        private final int chunkSize;
        private final long total;
        private long offset;
        private long offsetAtTurn;
        private long polls;
        private volatile long mostBetweenTurns;

        PacedInput(Recorder peer, int chunkSize, long total) {
            this.chunkSize = chunkSize;
            this.total = total;
            this.peer = peer;
        }

        @Override
        public ByteBuf readChunk(ByteBufAllocator allocator) {
            long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(5);
            while (offset - peer.received() > 256 << 10 && System.nanoTime() - deadline < 0) {
                LockSupport.parkNanos(10_000);
            }
            if (polls != rig.clients.stats().polls()) {
                polls = rig.clients.stats().polls();
                offsetAtTurn = offset;
            }
            mostBetweenTurns = Math.max(mostBetweenTurns, offset - offsetAtTurn);
            offset += chunkSize;
            return Pattern.bytes(ByteBufAllocator.DEFAULT, offset - chunkSize, chunkSize);
        }

        @Override
        @SuppressWarnings("deprecation")
        public ByteBuf readChunk(ChannelHandlerContext ctx) {
            return readChunk(ctx.alloc());
        }

        @Override
        public boolean isEndOfInput() {
            return offset >= total;
        }

        @Override
        public long length() {
            return -1;
        }

        @Override
        public long progress() {
            return offset;
        }

        @Override
        public void close() {}
    }

    /** The bound is a few times what a turn may write. */
    @ParameterizedTest
    @CsvSource({"16384, 12582912", "1, 50000"})
    void theLoopTakesTurnsMeanwhile(int chunkSize, long bound) throws Exception {
        Recorder atServer = new Recorder();
        Channel client = rig.pair(new ChunkedWriteHandler(), atServer).client();
        PacedInput input = new PacedInput(atServer, chunkSize, 2 * bound);

        Await.success(client.writeAndFlush(input));

        atServer.awaitBytes(2 * bound);
        assertThat(input.mostBetweenTurns).isLessThan(bound);
    }
}
