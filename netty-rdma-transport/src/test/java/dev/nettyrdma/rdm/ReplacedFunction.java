package dev.nettyrdma.rdm;

import static java.lang.foreign.ValueLayout.ADDRESS;

import dev.nettyrdma.fabric.Fid;
import dev.nettyrdma.fabric.NativeMemory;
import java.lang.foreign.MemorySegment;
import java.util.function.UnaryOperator;

/** Replaces one function in a table of libfabric's until it is closed. All objects of a kind share their tables. */
final class ReplacedFunction implements AutoCloseable {
    private final MemorySegment entry;
    private final MemorySegment original;

    /** Installs what {@code replace} returns, which is given the original function. */
    ReplacedFunction(MemorySegment table, long offset, UnaryOperator<MemorySegment> replace) {
        entry = table.asSlice(offset);
        original = entry.get(ADDRESS, 0);
        entry.set(ADDRESS, 0, replace.apply(original));
    }

    static MemorySegment structOf(Fid object) {
        return NativeMemory.Raw.ALL.asSlice(object.id());
    }

    @Override
    public void close() {
        entry.set(ADDRESS, 0, original);
    }
}
