package dev.nettyrdma.examples.bench;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;

/**
 * Sends one file again and again. A region does not count against a channel's writability, so the driver limits itself
 * to two unfinished writes.
 */
final class FileDriver extends ConnectionDriver {
    private final File file;
    private final boolean wrapped;

    FileDriver(Workload workload, Channel channel, File file) {
        super(workload, channel, Unpooled.EMPTY_BUFFER);
        this.file = file;
        wrapped = workload.kind() == Workload.Kind.WRAPPED_FILE;
    }

    /** Writes a temporary file, which leaves it in the page cache. It is deleted when the JVM exits. */
    static File createFile(int size) throws IOException {
        File file = Files.createTempFile("netty-rdma-bench", null).toFile();
        file.deleteOnExit();
        Files.write(file.toPath(), new byte[size]);
        return file;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        sendFile();
        sendFile();
    }

    private void sendFile() {
        FileRegion region = new DefaultFileRegion(file, 0, size);
        sent++;
        channel.writeAndFlush(wrapped ? new WrappedRegion(region) : region).addListener(written -> {
            if (written.isSuccess()) {
                channel.eventLoop().execute(this::next);
            } else {
                messages.completeExceptionally(written.cause());
            }
        });
    }

    private void next() {
        if (!isOver(System.nanoTime())) {
            sendFile();
        } else if (!hasEndedOutput()) {
            endOutput();
        }
    }
}
