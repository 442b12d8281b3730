package dev.nettyrdma.fabric;

import static dev.nettyrdma.fabric.NativeMemory.Raw.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.iovec;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The {@code iovec} and descriptor arrays for a send from several buffers. It can be reused as soon as the send is
 * posted.
 */
public final class Gather {
    /** The most buffers in one send, which is the usual limit. See also {@link Domain#maxSendPieces}. */
    public static final int MAX_PIECES = 4;

    private static final long IOVEC_SIZE = iovec.sizeof();

    private final Arena arena = Arena.ofAuto();
    private final MemorySegment vectors = iovec.allocateArray(MAX_PIECES, arena);
    private final MemorySegment descriptors = arena.allocate(Fi.C_POINTER, MAX_PIECES);
    private int count;

    public void clear() {
        count = 0;
    }

    public void add(long address, long length, long descriptor) {
        if (count == MAX_PIECES) {
            throw new IllegalStateException("a send has at most " + MAX_PIECES + " pieces");
        }
        long vector = vectors.address() + count * IOVEC_SIZE;
        ALL.set(JAVA_LONG_UNALIGNED, vector + iovec.iov_base$offset(), address);
        ALL.set(JAVA_LONG_UNALIGNED, vector + iovec.iov_len$offset(), length);
        ALL.set(JAVA_LONG_UNALIGNED, descriptors.address() + (long) count++ * Long.BYTES, descriptor);
    }

    long vectors() {
        return vectors.address();
    }

    long descriptors() {
        return descriptors.address();
    }

    int count() {
        return count;
    }
}
