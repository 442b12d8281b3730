package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.netty.util.AbstractReferenceCounted;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A {@link DefaultFileRegion} is read straight from its file, and behaves as it does on epoll. */
class FileRegionTest {
    private static final int SKIPPED = 13;
    private static final int SIZE = 700_001;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder reader = new Recorder();
    private Path file;
    private RdmaChannel client;

    @BeforeEach
    void makeFileAndChannel(@TempDir Path directory) throws Exception {
        byte[] bytes = ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer().writeZero(SKIPPED), 0, SIZE));
        file = Files.write(directory.resolve("file"), bytes);
        client = rig.pair(new Recorder(), reader).client();
    }

    @Test
    void itsOwnTransferIsNotUsedAndYetItKnowsItsProgress() throws Exception {
        DefaultFileRegion region = new DefaultFileRegion(file.toFile(), SKIPPED, SIZE - 1) {
            @Override
            public long transferTo(WritableByteChannel target, long position) {
                throw new UnsupportedOperationException("this goes through the heap");
            }
        };

        Await.success(client.writeAndFlush(region));
        client.writeAndFlush(Pattern.bytes(client.alloc(), SIZE - 1, 100));

        reader.awaitBytes(SIZE + 99);
        assertThat(region.transferred()).isEqualTo(SIZE - 1);
        assertThat(region.refCnt()).isZero();
    }

    @Test
    void aFileThatIsTooShortFailsTheWrite() throws Exception {
        Throwable cause =
                Await.failure(client.writeAndFlush(new DefaultFileRegion(FileChannel.open(file), SKIPPED, SIZE + 1)));

        assertThat(cause).isInstanceOf(IOException.class).hasStackTraceContaining("Underlying file size");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRegionThatEndsTheOutputFromItsTransferLosesNoBytes(boolean halfClose) throws Exception {
        ChannelPromise ended = client.newPromise();
        FileRegion region = new CallingRegion(3L * CallingRegion.PIECE, () -> {
            if (halfClose) {
                client.shutdownOutput(ended);
            } else {
                client.close(ended);
            }
        });

        Await.success(client.writeAndFlush(region));

        Await.success(ended);
        reader.awaitCleanEnd(region.count());
    }

    @Test
    void aRegionThatAbortsFromItsTransferFailsItsWrite() throws Exception {
        client.config().setSoLinger(0);
        CallingRegion region = new CallingRegion(3L * CallingRegion.PIECE, client::close);

        assertThat(Await.failure(client.writeAndFlush(region))).isInstanceOf(ClosedChannelException.class);
    }

    /** Those writes poll, which ends the region's own connection and frees the frame that it is being read into. */
    @Test
    void aRegionThatWritesToAnotherChannelWhileItsOwnIsResetCorruptsNothing() throws Exception {
        Rig.Pair doomed = rig.pair(new Recorder(), new Recorder());
        doomed.child().config().setSoLinger(0);
        int pieces = 6;
        int size = 1900;
        FileRegion region = new CallingRegion(100, () -> {}) {
            @Override
            public long transferTo(WritableByteChannel target, long position) throws IOException {
                CompletableFuture<Boolean> closed = new CompletableFuture<>();
                doomed.child().close().addListener(done -> closed.complete(true));
                closed.join();
                LockSupport.parkNanos(Await.MOMENT.toNanos()); // Nothing here can see the reset arrive.
                for (int i = 0; i < pieces; i++) {
                    client.writeAndFlush(Pattern.bytes(client.alloc(), (long) i * size, size));
                }
                return super.transferTo(target, position);
            }
        };

        Await.done(doomed.client().writeAndFlush(region));

        client.close();
        reader.awaitCleanEnd((long) pieces * size);
        Await.done(doomed.client().closeFuture());
    }

    /** Yields the pattern in pieces that are larger than a small frame, and runs an action after the first. */
    private static class CallingRegion extends AbstractReferenceCounted implements FileRegion {
        static final int PIECE = 20_000;

        private final long count;
        private final Runnable action;
        private long transferred;

        CallingRegion(long count, Runnable action) {
            this.count = count;
            this.action = action;
        }

        @Override
        public long transferTo(WritableByteChannel target, long position) throws IOException {
            int length = (int) Math.min(PIECE, count() - position);
            int written = target.write(
                    ByteBuffer.wrap(ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer(), position, length))));
            transferred += written;
            if (position == 0) {
                action.run();
            }
            return written;
        }

        @Override
        public long position() {
            return 0;
        }

        @Override
        public long count() {
            return count;
        }

        @Override
        public long transferred() {
            return transferred;
        }

        @Override
        @Deprecated
        @SuppressWarnings("InlineMeSuggester")
        public long transfered() {
            return transferred;
        }

        @Override
        public FileRegion retain() {
            super.retain();
            return this;
        }

        @Override
        public FileRegion retain(int increment) {
            super.retain(increment);
            return this;
        }

        @Override
        public FileRegion touch() {
            return this;
        }

        @Override
        public FileRegion touch(Object hint) {
            return this;
        }

        @Override
        protected void deallocate() {}
    }
}
