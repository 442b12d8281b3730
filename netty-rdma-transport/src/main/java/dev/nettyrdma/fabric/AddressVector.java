package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_av;
import dev.nettyrdma.bindings.fid_av;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** An {@code fid_av}: the numbers by which an unconnected endpoint names its peers. */
public final class AddressVector extends Fid {
    /** Stands for no peer. */
    public static final long NONE = -1;

    /** The provider decides how much of a name it reads, so a short one is padded to this. */
    static final int MAX_NAME_SIZE = 256;

    AddressVector(MemorySegment pointer) {
        super(pointer);
    }

    /** Enters a name from {@link UnconnectedEndpoint#name}. With verbs datagrams this can block for a second. */
    public long insert(byte[] name) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            return insert(arena, arena.allocate(MAX_NAME_SIZE + 1, Long.BYTES).copyFrom(MemorySegment.ofArray(name)));
        }
    }

    public long insert(InetSocketAddress address) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            return insert(arena, SocketAddresses.encode(address, arena));
        }
    }

    private long insert(Arena arena, MemorySegment name) throws FabricException {
        MemorySegment result = arena.allocate(JAVA_LONG);
        int count =
                fi_ops_av.insert.invoke(fi_ops_av.insert(fid_av.ops(pointer())), pointer(), name, 1, result, 0, NULL);
        if (count != 1) {
            throw new FabricException("fi_av_insert", count < 0 ? count : Fi.FI_EADDRNOTAVAIL());
        }
        return result.get(JAVA_LONG, 0);
    }

    /** No send to the peer may be under way. The result is ignored: at worst the entry stays until the close. */
    public void remove(long peer) {
        try (Arena arena = Arena.ofConfined()) {
            fi_ops_av.remove.invoke(
                    fi_ops_av.remove(fid_av.ops(pointer())), pointer(), arena.allocateFrom(JAVA_LONG, peer), 1, 0);
        }
    }
}
