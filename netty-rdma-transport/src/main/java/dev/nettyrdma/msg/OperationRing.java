package dev.nettyrdma.msg;

import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.stream.Geometry;
import org.jspecify.annotations.Nullable;

/**
 * The outstanding sends, or receives, of one endpoint, in the order in which they were posted. libfabric does not
 * promise to complete them in that order, so an operation that finishes early waits here for those before it. An
 * operation's <em>place</em> is its index in the ring. The stream never posts more than fit.
 */
final class OperationRing {
    /** How many operations fit. It is a power of two, and no more than the bits of {@link #finished}. */
    static final int CAPACITY = Geometry.DEFAULT.queueDepth();

    private final @Nullable ChunkBuffer[] buffers = new ChunkBuffer[CAPACITY];
    private int oldest;
    private int next;

    /** A bit for each place whose operation has completed. */
    private int finished;

    /** Adds an operation with its buffer, which a one-sided operation lacks, and returns its place. */
    int add(@Nullable ChunkBuffer buffer) {
        int place = next;
        buffers[place] = buffer;
        next = (place + 1) & (CAPACITY - 1);
        return place;
    }

    @Nullable
    ChunkBuffer bufferAt(int place) {
        return buffers[place];
    }

    int nextPlace() {
        return next;
    }

    int oldestPlace() {
        return oldest;
    }

    void markFinished(int place) {
        finished |= 1 << place;
    }

    boolean isOldestFinished() {
        return (finished & (1 << oldest)) != 0;
    }

    /** Removes the oldest operation, and hands over its buffer. */
    @Nullable
    ChunkBuffer removeOldest() {
        ChunkBuffer buffer = buffers[oldest];
        buffers[oldest] = null;
        finished &= ~(1 << oldest);
        oldest = (oldest + 1) & (CAPACITY - 1);
        return buffer;
    }
}
