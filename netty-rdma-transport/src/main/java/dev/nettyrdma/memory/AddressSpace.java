package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Reserves one range of virtual addresses and places every slab in it. Finding the slab behind an address then takes a
 * subtraction and a shift, whatever slices and wrappers hide the buffer. This class is thread-safe.
 */
final class AddressSpace {
    /** The range is handed out in granules of 64 KiB. */
    private static final int GRANULE_SHIFT = 16;

    private static final long MAX_BYTES = 1L << 38;

    private final long base;
    /** The slab that occupies each granule. */
    private final @Nullable Slab[] slabs;

    private final BitSet taken = new BitSet();

    /** Reserves twice the most bytes that will be in use, to allow for fragmentation, or less if the kernel refuses. */
    AddressSpace(long bytesInUse) {
        long bytes = NativeMemory.isAccessible() ? 2 * Math.min(bytesInUse, MAX_BYTES / 2) : 0;
        long address = 0;
        while (bytes > 0 && (address = NativeMemory.reserve(bytes)) == 0) {
            bytes /= 2;
        }
        base = address;
        slabs = new Slab[(int) (bytes >>> GRANULE_SHIFT)];
    }

    /**
     * Returns the slab that holds a live buffer's address, or null if the memory is not ours. This needs no lock: the
     * slab was entered in the table before the buffer was handed out, and the buffer keeps it from being removed.
     */
    @Nullable
    Slab slabAt(long address) {
        long granule = (address - base) >>> GRANULE_SHIFT;
        return granule < slabs.length ? slabs[(int) granule] : null;
    }

    /** Makes a slab in the first gap that is large enough. Returns null if there is none, or the kernel refuses. */
    synchronized @Nullable Slab map(Pool pool, int sizeClass, int chunkSize, long length) {
        int count = granules(length);
        int first = taken.nextClearBit(0);
        for (int end = taken.nextSetBit(first); end >= 0 && end - first < count; end = taken.nextSetBit(first)) {
            first = taken.nextClearBit(end);
        }
        // Slabs do not use huge pages: on shm, they moved no benchmark figure by more than the noise.
        long address = base + ((long) first << GRANULE_SHIFT);
        if (first + count > slabs.length || !NativeMemory.commit(address, (long) count << GRANULE_SHIFT)) {
            return null;
        }
        Slab slab = new Slab(pool, sizeClass, chunkSize, address, length);
        taken.set(first, first + count);
        Arrays.fill(slabs, first, first + count, slab);
        return slab;
    }

    /** Returns a slab's pages to the system, and frees its addresses for another slab. */
    void unmap(Slab slab) {
        NativeMemory.discard(slab.address(), slab.length());
        int first = (int) ((slab.address() - base) >>> GRANULE_SHIFT);
        int end = first + granules(slab.length());
        synchronized (this) {
            Arrays.fill(slabs, first, end, null);
            taken.clear(first, end);
        }
    }

    private static int granules(long length) {
        return (int) Math.ceilDiv(length, 1L << GRANULE_SHIFT);
    }
}
