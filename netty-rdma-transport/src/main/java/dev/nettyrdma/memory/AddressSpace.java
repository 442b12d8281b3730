package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * One reserved range of addresses from which every slab is cut. That makes finding the slab behind an address a
 * subtraction and a shift, whatever views and wrappers hide the buffer.
 */
final class AddressSpace {
    private static final int GRANULE_SHIFT = 16;
    private static final long MAX_BYTES = 1L << 38;

    private final long base;
    private final @Nullable Slab[] slabs;
    private final BitSet taken = new BitSet();

    /** Reserves twice the bytes that will be in use, against fragmentation, or as much of that as it can. */
    AddressSpace(long bytesInUse) {
        long bytes = NativeMemory.isAccessible() ? 2 * Math.min(bytesInUse, MAX_BYTES / 2) : 0;
        long address = 0;
        while (bytes > 0 && (address = NativeMemory.reserve(bytes)) == 0) {
            bytes /= 2;
        }
        base = address;
        slabs = new Slab[(int) (bytes >>> GRANULE_SHIFT)];
    }

    /** Needs no lock: whoever holds a buffer got it after its slab was entered here, and keeps the slab alive. */
    @Nullable
    Slab slabAt(long address) {
        long granule = (address - base) >>> GRANULE_SHIFT;
        return granule < slabs.length ? slabs[(int) granule] : null;
    }

    synchronized @Nullable Slab map(Pool pool, int sizeClass, int chunkSize, long length) {
        int count = granules(length);
        int first = taken.nextClearBit(0);
        for (int end = taken.nextSetBit(first); end >= 0 && end - first < count; end = taken.nextSetBit(first)) {
            first = taken.nextClearBit(end);
        }
        long address = base + ((long) first << GRANULE_SHIFT);
        if (first + count > slabs.length || !NativeMemory.commit(address, (long) count << GRANULE_SHIFT)) {
            return null;
        }
        Slab slab = new Slab(pool, sizeClass, chunkSize, address, length);
        taken.set(first, first + count);
        Arrays.fill(slabs, first, first + count, slab);
        return slab;
    }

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
