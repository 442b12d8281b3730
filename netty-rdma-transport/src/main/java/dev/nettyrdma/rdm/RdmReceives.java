package dev.nettyrdma.rdm;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import io.netty.util.ReferenceCountUtil;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps receives posted on a {@link SharedEndpoint}, for all its connections. A message that arrives while none is
 * posted waits in the provider.
 */
final class RdmReceives {
    private static final int POSTED_BYTES = 1 << 20;

    /** This many buffers are claimed as essential. The others are posted only while the memory budget has room. */
    private static final int MIN_POSTED = 4;

    private final TaggedEndpoint endpoint;
    private final Pool pool;
    private final int slotSize;

    /** The posted buffers. A receive's context is its index here plus one, since a context of 0 means no operation. */
    private final @Nullable ChunkBuffer[] buffers;

    private final int[] freePlaces;
    private int freeCount;

    RdmReceives(TaggedEndpoint endpoint, Pool pool, int slotSize) {
        this.endpoint = endpoint;
        this.pool = pool;
        this.slotSize = slotSize;
        buffers = new ChunkBuffer[POSTED_BYTES / slotSize];
        freePlaces = IntStream.range(0, buffers.length).toArray();
        freeCount = buffers.length;
    }

    /** Posts as many receives as there is memory and room for. Returns whether at least one is now posted. */
    boolean replenish() throws FabricException {
        while (freeCount > 0) {
            ChunkBuffer buffer =
                    pool.takeBuffer(0, buffers.length - freeCount < MIN_POSTED ? Claim.ESSENTIAL : Claim.GROWTH);
            if (buffer == null) {
                break;
            }
            int place = freePlaces[--freeCount];
            buffers[place] = buffer;
            if (!endpoint.receive(buffer.address(), slotSize, place + 1)) {
                take(place + 1).release();
                break;
            }
        }
        return freeCount < buffers.length;
    }

    /** Hands over the buffer of a finished receive. */
    ChunkBuffer take(long context) {
        int place = (int) context - 1;
        ChunkBuffer buffer = requireNonNull(buffers[place]);
        buffers[place] = null;
        freePlaces[freeCount++] = place;
        return buffer;
    }

    /** Frees the posted buffers. Call this only once the endpoint is closed. */
    void close() {
        Arrays.stream(buffers).forEach(ReferenceCountUtil::release);
    }
}
