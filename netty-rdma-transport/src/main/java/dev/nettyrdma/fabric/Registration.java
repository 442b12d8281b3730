package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.fid_mr;
import java.lang.foreign.MemorySegment;

/** An {@code fid_mr}: memory that one domain may use. Close it before the memory goes. */
public final class Registration extends Fid {
    private final long descriptor;

    Registration(MemorySegment pointer) {
        super(pointer);
        descriptor = fid_mr.mem_desc(pointer).address();
    }

    /** Returns what sends and receives in this memory must quote. */
    public long descriptor() {
        return descriptor;
    }

    /** Returns what a peer must quote. */
    public long key() {
        return fid_mr.key(pointer());
    }
}
