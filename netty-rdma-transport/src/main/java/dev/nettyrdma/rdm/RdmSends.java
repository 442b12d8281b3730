package dev.nettyrdma.rdm;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.SpareBuffer;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import org.jspecify.annotations.Nullable;

/**
 * The send queue of one link. A message passes through these states in order: <em>added</em> and waiting for room in
 * the provider, <em>posted</em>, finished, and <em>retired</em> once it and all before it have finished. Its
 * <em>place</em> in this ring is its sequence number modulo the capacity.
 */
final class RdmSends {
    /** A power of two with room for the stream's outstanding sends and the opening message. */
    static final int CAPACITY = 64;

    private final SharedEndpoint endpoint;
    private final long ownToken;
    private final @Nullable ChunkBuffer[] frames = new ChunkBuffer[CAPACITY];
    private final @Nullable ByteBuf[] tails = new ByteBuf[CAPACITY];
    private final long[] tailAddresses = new long[CAPACITY];
    private final int[] tailLengths = new int[CAPACITY];
    private final SpareBuffer spare;

    private @Nullable ChunkBuffer unsentFrame;
    // How many messages have reached each state. They wrap around.
    private int added;
    private int posted;
    private int retired;

    /** A bit for each place whose message has been posted and awaits its completion. */
    private long inFlight;

    RdmSends(SharedEndpoint endpoint, long ownToken, SpareBuffer spare) {
        this.endpoint = endpoint;
        this.ownToken = ownToken;
        this.spare = spare;
    }

    @Nullable
    ChunkBuffer newFrame() {
        ChunkBuffer frame = spare.take();
        unsentFrame = frame != null ? frame : endpoint.pool.takeBuffer(0, Claim.GROWTH);
        return unsentFrame;
    }

    /** Has the next message end with a range of another buffer, which is retained until the send has finished. */
    void setNextTail(ByteBuf tail, int index, int length) {
        int place = added & (CAPACITY - 1);
        tailAddresses[place] = tail.memoryAddress() + index;
        tailLengths[place] = length;
        tails[place] = tail.retain();
    }

    /** Queues a message. With no frame, it is empty. */
    void add(@Nullable ChunkBuffer frame) {
        frames[added++ & (CAPACITY - 1)] = frame;
        unsentFrame = null;
    }

    boolean hasUnposted() {
        return posted != added;
    }

    /**
     * Posts the oldest waiting message. Returns false if the provider has no room. A message that is small enough is
     * injected, and so is finished at once.
     */
    boolean postNext(long peer, long peerToken) throws FabricException {
        int place = posted & (CAPACITY - 1);
        long tag = peerToken | (posted & Tags.NUMBER_MASK);
        ChunkBuffer frame = frames[place];
        long address = frame == null ? 0 : frame.address();
        int length = frame == null ? 0 : frame.writerIndex();
        TaggedEndpoint target = endpoint.resources.endpoint;
        if (tails[place] == null && length <= endpoint.resources.injectSize) {
            if (!target.inject(address, length, peer, tag)) {
                return false;
            }
            release(place);
        } else {
            long context = SharedEndpoint.contextOf(ownToken, place);
            if (!(tails[place] == null
                    ? target.send(address, length, peer, tag, context)
                    : target.send(gather(address, length, place), peer, tag, context))) {
                return false;
            }
            inFlight |= 1L << place;
        }
        posted++;
        return true;
    }

    private Gather gather(long address, int length, int place) {
        Gather pieces = endpoint.gather;
        pieces.clear();
        pieces.add(address, length, 0);
        pieces.add(tailAddresses[place], tailLengths[place], 0);
        return pieces;
    }

    void onFinished(int place) {
        inFlight &= ~(1L << place);
        release(place);
    }

    /** Retires the oldest message if it has finished, and returns whether it did. */
    boolean retire() {
        if (retired == posted || (inFlight & (1L << (retired & (CAPACITY - 1)))) != 0) {
            return false;
        }
        retired++;
        return true;
    }

    int unfinished() {
        return added - retired;
    }

    boolean hasInFlight() {
        return inFlight != 0;
    }

    /**
     * Frees every buffer except those of the sends in flight. Those cannot be cancelled, so if their buffers were
     * reused they could carry another connection's bytes to this peer.
     */
    void close() {
        for (; posted != added; posted++) {
            release(posted & (CAPACITY - 1));
        }
        spare.releaseAny(unsentFrame);
        spare.close();
    }

    /** Frees the remaining buffers. Call this only once the endpoint is closed. */
    void releaseAll() {
        for (int place = 0; place < CAPACITY; place++) {
            release(place);
        }
    }

    private void release(int place) {
        spare.releaseAny(frames[place]);
        frames[place] = null;
        if (tails[place] != null) {
            // An application that released too often must not stop the loop.
            ReferenceCountUtil.safeRelease(tails[place]);
            tails[place] = null;
        }
    }
}
