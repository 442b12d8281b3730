package dev.nettyrdma.carrier;

import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Source;
import io.netty.util.concurrent.Promise;
import java.io.IOException;

/**
 * A {@link Carrier} that supports one-sided operations: RDMA reads and writes of memory that the peer has exposed. Its
 * methods are called on the owner's loop.
 */
public interface OneSidedCarrier {
    /** Grants the peer access to a region, and completes the promise with the key that the peer needs. */
    void expose(Region region, Promise<Region.Key> promise) throws IOException;

    /**
     * Queues a read or a write of the peer's memory behind the bytes that have been flushed so far. The carrier takes
     * over the transfer, unless this throws.
     *
     * @param flushed the channel's flushed messages
     * @param flushedEnd the offset in the stream at which they end
     */
    void submit(Transfer transfer, Source flushed, long flushedEnd) throws IOException;
}
