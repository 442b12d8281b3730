package dev.nettyrdma.channel;

import java.io.IOException;
import java.nio.channels.FileChannel;

/**
 * A target of {@code FileRegion.transferTo} that can read a file straight into its own memory. The JDK would take the
 * bytes through 8 KiB of heap. The agent has {@code DefaultFileRegion} call this, however deeply that is wrapped.
 */
public interface FileSink {
    /** Does what {@link FileChannel#transferTo} would do with this target. */
    long transferFrom(FileChannel file, long position, long count) throws IOException;
}
