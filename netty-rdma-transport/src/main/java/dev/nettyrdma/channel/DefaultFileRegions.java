package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.DefaultFileRegion;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/**
 * Reads a {@link DefaultFileRegion} from its file straight into a frame. The region's own {@code transferTo} would take
 * the bytes through 8 KiB of heap, with a system call and three copies for each such piece. Like the epoll transport's
 * {@code sendfile}, this needs the region's private fields.
 *
 * <p>The file is not mapped and sent in place, because libfabric would crash the JVM if it shrank meanwhile.
 */
final class DefaultFileRegions {
    private static final @Nullable VarHandle FILE = field("file", FileChannel.class);
    private static final @Nullable VarHandle TRANSFERRED = field("transferred", long.class);

    private DefaultFileRegions() {}

    private static @Nullable VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.privateLookupIn(DefaultFileRegion.class, MethodHandles.lookup())
                    .findVarHandle(DefaultFileRegion.class, name, type);
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }

    /** Tells whether the fields can be reached. On the module path, that takes an {@code --add-opens}. */
    static boolean areReadable() {
        return FILE != null && TRANSFERRED != null;
    }

    /** Appends up to {@code maxLength} of the region's next bytes. Returns false if the file has ended before them. */
    static boolean read(DefaultFileRegion region, ByteBuf frame, int maxLength) throws IOException {
        region.open();
        FileChannel file = (FileChannel) requireNonNull(FILE).get(region);
        if (file == null) {
            return false; // The region has been released.
        }
        long transferred = region.transferred();
        int length = (int) Math.min(maxLength, region.count() - transferred);
        int count = file.read(frame.nioBuffer(frame.writerIndex(), length), region.position() + transferred);
        if (count <= 0) {
            return false;
        }
        frame.writerIndex(frame.writerIndex() + count);
        requireNonNull(TRANSFERRED).set(region, transferred + count);
        return true;
    }
}
