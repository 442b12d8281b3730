package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_cm;
import dev.nettyrdma.bindings.fid_ep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** An {@code fid_ep} that talks to the peers in an address vector. */
public abstract class UnconnectedEndpoint extends Fid {
    UnconnectedEndpoint(MemorySegment pointer) {
        super(pointer);
    }

    final void enable(AddressVector peers, Fid completions) throws FabricException {
        bind("fi_ep_bind", peers, 0);
        bind("fi_ep_bind", completions, Fi.FI_TRANSMIT() | Fi.FI_RECV());
        FabricException.check("fi_enable", control(Fi.FI_ENABLE(), NULL));
    }

    /** Returns the provider's own name for this endpoint. */
    public final byte[] name() throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(AddressVector.MAX_NAME_SIZE, Long.BYTES);
            MemorySegment length = arena.allocateFrom(JAVA_LONG, name.byteSize());
            FabricException.check("fi_getname", getName(name, length));
            return name.asSlice(0, length.get(JAVA_LONG, 0)).toArray(JAVA_BYTE);
        }
    }

    /** Returns the name if it is an IP address. */
    public final @Nullable InetSocketAddress localAddress() {
        return SocketAddresses.query(this::getName);
    }

    private int getName(MemorySegment name, MemorySegment length) {
        return fi_ops_cm.getname.invoke(fi_ops_cm.getname(fid_ep.cm(pointer())), pointer(), name, length);
    }

    /** Returns false if the provider wants the call made again later. */
    static boolean isPosted(String call, long result) throws FabricException {
        if (result != 0 && result != -Fi.FI_EAGAIN()) {
            throw new FabricException(call, result);
        }
        return result == 0;
    }
}
