package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.fid_mr;
import java.lang.foreign.MemorySegment;

/** An {@code fid_mr}: a range of memory that is registered with one domain. Close it before freeing the memory. */
public final class Registration extends Fid {
    private final long descriptor;

    Registration(MemorySegment pointer) {
        super(pointer);
        descriptor = fid_mr.mem_desc(pointer).address();
    }

    /** Returns the descriptor that local operations on this memory must pass. */
    public long descriptor() {
        return descriptor;
    }

    /** Returns the key that a peer must pass to read or write this memory. */
    public long key() {
        return fid_mr.key(pointer());
    }
}
