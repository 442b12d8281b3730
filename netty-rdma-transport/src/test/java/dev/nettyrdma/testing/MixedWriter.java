package dev.nettyrdma.testing;

import dev.nettyrdma.RdmaByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.netty.util.ResourceLeakDetector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a {@link Pattern} in every kind of message that a channel takes. */
public final class MixedWriter {
    /** The kinds of message. */
    public enum Kind {
        OURS,
        OURS_SLICED,
        OURS_READ_ONLY,
        NETTY_DIRECT,
        NETTY_UNTRACKED,
        HEAP,
        COMPOSITE,
        COMPOSITE_SLICED,
        FILE
    }

    private final Channel channel;
    private final Path directory;
    private long offset;

    public MixedWriter(Channel channel, Path directory) {
        this.channel = channel;
        this.directory = directory;
    }

    public long written() {
        return offset;
    }

    public ChannelFuture write(Kind kind, int length) throws IOException {
        Object message = message(kind, offset, length);
        offset += length;
        return channel.write(message);
    }

    private Object message(Kind kind, long start, int length) throws IOException {
        ByteBufAllocator ours = RdmaByteBufAllocator.DEFAULT;
        return switch (kind) {
            case OURS -> Pattern.bytes(ours, start, length);
            case OURS_SLICED ->
                Pattern.append(ours.buffer(length + 9).writeZero(7), start, length)
                        .slice(4, length + 3)
                        .skipBytes(3);
            case OURS_READ_ONLY -> Pattern.bytes(ours, start, length).asReadOnly();
            case NETTY_DIRECT -> Pattern.append(ByteBufAllocator.DEFAULT.directBuffer(length), start, length);
            case NETTY_UNTRACKED -> untracked(ByteBufAllocator.DEFAULT, start, length);
            case HEAP -> Pattern.append(ByteBufAllocator.DEFAULT.heapBuffer(length), start, length);
            case COMPOSITE -> composite(start, length);
            case COMPOSITE_SLICED -> composite(start, length).slice();
            case FILE -> file(start, length);
        };
    }

    /**
     * Returns a buffer that the leak detector does not track, so that it can be sent in place. A tracked buffer of
     * Netty's is always copied, because the detector's wrapper hides who else holds it.
     */
    public static ByteBuf untracked(ByteBufAllocator allocator, long start, int length) {
        ResourceLeakDetector.Level level = ResourceLeakDetector.getLevel();
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
        ByteBuf buffer = allocator.directBuffer(length);
        ResourceLeakDetector.setLevel(level);
        return Pattern.append(buffer, start, length);
    }

    /** Returns a nested composite, with a part that is already read and an empty component. */
    private ByteBuf composite(long start, int length) throws IOException {
        int head = Math.min(length, 9);
        int half = (length - head) / 2;
        CompositeByteBuf inner = Unpooled.compositeBuffer()
                .addComponent(true, (ByteBuf) message(Kind.OURS_SLICED, start + head, half))
                .addComponent(true, Unpooled.directBuffer(0))
                .addComponent(true, (ByteBuf) message(Kind.NETTY_DIRECT, start + head + half, length - head - half));
        return ByteBufAllocator.DEFAULT
                .compositeBuffer()
                .addComponent(true, Pattern.append(Unpooled.directBuffer().writeZero(2), start, head))
                .addComponent(true, inner)
                .skipBytes(2);
    }

    private FileRegion file(long start, int length) throws IOException {
        Path file = Files.createTempFile(directory, "region", null);
        Files.write(
                file,
                ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer(length + 5).writeZero(5), start, length)));
        return new DefaultFileRegion(file.toFile(), 5, length);
    }
}
