package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_av;
import dev.nettyrdma.bindings.fid_av;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** An {@code fid_av}: the table that maps peers' addresses to the numbers that an unconnected endpoint sends to. */
public final class AddressVector extends Fid {
    /** The peer number that names no particular peer: {@code FI_ADDR_UNSPEC}. */
    public static final long NONE = -1;

    /**
     * The size to which names are padded. {@code fi_av_insert} takes no length, so the provider could otherwise read
     * past the end of a short name.
     */
    static final int MAX_NAME_SIZE = 256;

    AddressVector(MemorySegment pointer) {
        super(pointer);
    }

    /**
     * Adds a peer by its {@link UnconnectedEndpoint#name}, and returns its number. With verbs datagrams this can block
     * for a second.
     */
    public long insert(byte[] name) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            return insert(arena, arena.allocate(MAX_NAME_SIZE + 1, Long.BYTES).copyFrom(MemorySegment.ofArray(name)));
        }
    }

    /** Adds a peer by its IP address, and returns its number. */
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

    /**
     * Removes a peer, to which no send may be under way. A failure is ignored: at worst the entry stays until the
     * vector is closed.
     */
    public void remove(long peer) {
        try (Arena arena = Arena.ofConfined()) {
            fi_ops_av.remove.invoke(
                    fi_ops_av.remove(fid_av.ops(pointer())), pointer(), arena.allocateFrom(JAVA_LONG, peer), 1, 0);
        }
    }
}
