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
 * The messages of one link on their way out, in order: waiting for room in the provider, posted, then finished. A
 * message's place in the ring follows from its number.
 */
final class RdmSends {
    /** Holds the stream's sends and the opening message. */
    static final int RING = 64;

    private final SharedEndpoint endpoint;
    private final long ownToken;
    private final @Nullable ChunkBuffer[] frames = new ChunkBuffer[RING];
    private final @Nullable ByteBuf[] tails = new ByteBuf[RING];
    private final long[] tailAddresses = new long[RING];
    private final int[] tailLengths = new int[RING];
    private final SpareBuffer spare;

    private @Nullable ChunkBuffer unsentFrame;
    private int added;
    private int posted;
    private int retired;
    /** A bit for each place whose message the provider has. */
    private long underWay;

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

    /** With no frame, the message is empty. */
    void add(@Nullable ChunkBuffer frame, @Nullable ByteBuf tail, int index, int length) {
        int place = added++ & (RING - 1);
        frames[place] = frame;
        unsentFrame = null;
        if (tail != null) {
            tails[place] = tail.retain();
            tailAddresses[place] = tail.memoryAddress() + index;
            tailLengths[place] = length;
        }
    }

    boolean hasUnposted() {
        return posted != added;
    }

    /** Posts the oldest that waits. Returns false if the provider has no room. */
    boolean postNext(long peer, long peerToken) throws FabricException {
        int place = posted & (RING - 1);
        long tag = peerToken | (posted & Tags.NUMBER_MASK);
        ChunkBuffer frame = frames[place];
        long address = frame == null ? 0 : frame.memoryAddress();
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
            underWay |= 1L << place;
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
        underWay &= ~(1L << place);
        release(place);
    }

    /** Lets go of the oldest message if it has finished, and tells whether it has. */
    boolean retire() {
        if (retired == posted || (underWay & (1L << (retired & (RING - 1)))) != 0) {
            return false;
        }
        retired++;
        return true;
    }

    int unfinished() {
        return added - retired;
    }

    boolean isUnderWay() {
        return underWay != 0;
    }

    /** Frees all but what the provider has: its send cannot be cancelled, and must not carry another connection's bytes. */
    void close() {
        for (; posted != added; posted++) {
            release(posted & (RING - 1));
        }
        spare.releaseAny(unsentFrame);
        spare.close();
    }

    /** The endpoint has been closed. */
    void releaseAll() {
        for (int place = 0; place < RING; place++) {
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
