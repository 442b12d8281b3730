package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.DefaultFileRegion;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
}
