package dev.nettyrdma.memory;

import dev.nettyrdma.memory.Budget.Claim;
import org.jspecify.annotations.Nullable;

/** A buffer that one user keeps to itself beside the pool's, so that it moves on however short memory is. */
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

    /** Returns the buffer, empty, unless it is in use. */
    public @Nullable ChunkBuffer take() {
        if (inUse) {
            return null;
        }
        inUse = true;
        buffer.clear();
        return buffer;
    }

    /** Takes the spare back, and gives any other buffer back to its pool. */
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
