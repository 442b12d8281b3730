package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_info;
import dev.nettyrdma.bindings.fi_ops_cm;
import dev.nettyrdma.bindings.fid_pep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * An {@code fid_pep}: a listener. Never read its event queue after closing it, because on tcp an unfinished handshake
 * still points at the freed listener.
 */
public final class PassiveEndpoint extends Fid {
    PassiveEndpoint(MemorySegment pointer) {
        super(pointer);
    }

    public void listen(EventQueue events, int backlog) throws FabricException {
        bind("fi_pep_bind", events, 0);
        try (Arena arena = Arena.ofConfined()) {
            // The result is ignored, because tcp does not support this and keeps its backlog of 4096.
            control(Fi.FI_BACKLOG(), arena.allocateFrom(JAVA_INT, backlog));
        }
        FabricException.check("fi_listen", fi_ops_cm.listen.invoke(fi_ops_cm.listen(operations()), pointer()));
    }

    public @Nullable InetSocketAddress localAddress() {
        return SocketAddresses.query((struct, length) ->
                fi_ops_cm.getname.invoke(fi_ops_cm.getname(operations()), pointer(), struct, length));
    }

    /**
     * Rejects a connection request, with this private data. If an endpoint was opened for the request, this only frees
     * it. The result is ignored because the request is gone either way.
     */
    public void reject(Info request, byte[] data) {
        try (Arena arena = Arena.ofConfined()) {
            fi_ops_cm.reject.invoke(
                    fi_ops_cm.reject(operations()),
                    pointer(),
                    fi_info.handle(request.pointer()),
                    Endpoint.privateData(arena, data),
                    data.length);
        }
    }

    private MemorySegment operations() {
        return fid_pep.cm(pointer());
    }
}
