package dev.nettyrdma.memory;

import dev.nettyrdma.memory.Budget.Claim;
import org.jspecify.annotations.Nullable;

/**
 * One buffer that is reserved for a single user, such as a link, so that it can always make progress when the pool has
 * no memory. Only the thread that owns the pool uses it.
 */
public final class SpareBuffer {
    private final ChunkBuffer buffer;
    private boolean inUse;
    private boolean closed;

    private SpareBuffer(ChunkBuffer buffer) {
        this.buffer = buffer;
    }

    /** Takes one of the pool's smallest buffers. Returns null if there is no memory even for that. */
    public static @Nullable SpareBuffer reserve(Pool pool) {
        ChunkBuffer buffer = pool.takeBuffer(0, Claim.ESSENTIAL);
        return buffer == null ? null : new SpareBuffer(buffer);
    }

    public int capacity() {
        return buffer.capacity();
    }

    /** Returns the spare, cleared, or null if it is in use or another holds a reference to it. */
    public @Nullable ChunkBuffer take() {
        if (inUse || buffer.refCnt() > 1) {
            return null;
        }
        inUse = true;
        buffer.clear();
        return buffer;
    }

    /** Releases a buffer that may or may not be the spare. The spare is kept, and any other goes back to its pool. */
    @SuppressWarnings("ReferenceEquality")
    public void releaseAny(@Nullable ChunkBuffer used) {
        if (used == buffer && !closed) {
            inUse = false;
        } else if (used != null) {
            used.release();
        }
    }

    /** Gives the spare back to its pool, now or when it is next released. */
    public void close() {
        closed = true;
        if (!inUse) {
            buffer.release();
        }
    }
}
