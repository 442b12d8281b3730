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

/** The base of the endpoints that have no connection, and send to any peer in an {@link AddressVector}. */
public abstract class UnconnectedEndpoint extends Fid {
    UnconnectedEndpoint(MemorySegment pointer) {
        super(pointer);
    }

    final void enable(AddressVector peers, Fid completions) throws FabricException {
        bind("fi_ep_bind", peers, 0);
        bind("fi_ep_bind", completions, Fi.FI_TRANSMIT() | Fi.FI_RECV());
        FabricException.check("fi_enable", control(Fi.FI_ENABLE(), NULL));
    }

    /** Returns this endpoint's address in the provider's own format, for a peer to insert into its address vector. */
    public final byte[] name() throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(AddressVector.MAX_NAME_SIZE, Long.BYTES);
            MemorySegment length = arena.allocateFrom(JAVA_LONG, name.byteSize());
            FabricException.check("fi_getname", getName(name, length));
            return name.asSlice(0, length.get(JAVA_LONG, 0)).toArray(JAVA_BYTE);
        }
    }

    /** Returns this endpoint's address if it is an IP address, and otherwise null. */
    public final @Nullable InetSocketAddress localAddress() {
        return SocketAddresses.query(this::getName);
    }

    private int getName(MemorySegment name, MemorySegment length) {
        return fi_ops_cm.getname.invoke(fi_ops_cm.getname(fid_ep.cm(pointer())), pointer(), name, length);
    }

    /** Checks the result of a post. Returns false for {@code FI_EAGAIN}, and throws for any other error. */
    static boolean isPosted(String call, long result) throws FabricException {
        if (result != 0 && result != -Fi.FI_EAGAIN()) {
            throw new FabricException(call, result);
        }
        return result == 0;
    }
}
