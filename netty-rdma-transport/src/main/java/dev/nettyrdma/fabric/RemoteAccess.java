package dev.nettyrdma.fabric;

import static dev.nettyrdma.bindings.Fi.C_POINTER;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_msg_rma;
import dev.nettyrdma.bindings.fi_ops_rma;
import dev.nettyrdma.bindings.fi_rma_iov;
import dev.nettyrdma.bindings.fid_ep;
import dev.nettyrdma.bindings.iovec;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Posts one-sided reads and writes on connected endpoints. One thread's endpoints can share an instance. */
public final class RemoteAccess {
    private static final MethodHandle POST = Downcalls.raw(fi_ops_rma.writemsg.descriptor());

    private final Arena arena = Arena.ofAuto();
    private final MemorySegment message = fi_msg_rma.allocate(arena);
    private final MemorySegment local = iovec.allocate(arena);
    private final MemorySegment localDescriptor = arena.allocate(C_POINTER);
    private final MemorySegment remote = fi_rma_iov.allocate(arena);

    public RemoteAccess() {
        fi_msg_rma.msg_iov(message, local);
        fi_msg_rma.desc(message, localDescriptor);
        fi_msg_rma.iov_count(message, 1);
        fi_msg_rma.rma_iov(message, remote);
        fi_msg_rma.rma_iov_count(message, 1);
    }

    /** Sets the local and the remote range for the next {@link #read} or {@link #write}. */
    public RemoteAccess setRanges(long address, long descriptor, long remoteAddress, long key, int length) {
        local.set(JAVA_LONG, iovec.iov_base$offset(), address);
        iovec.iov_len(local, length);
        localDescriptor.set(JAVA_LONG, 0, descriptor);
        fi_rma_iov.addr(remote, remoteAddress);
        fi_rma_iov.key(remote, key);
        fi_rma_iov.len(remote, length);
        return this;
    }

    public void read(Endpoint endpoint, long context) throws FabricException {
        post("fi_readmsg", fi_ops_rma.readmsg(fid_ep.rma(endpoint.pointer())), endpoint, context, 0);
    }

    /**
     * Posts a write that completes only once the bytes are in the peer's memory. Without {@code FI_DELIVERY_COMPLETE},
     * tcp reports success even for a bad key.
     */
    public void write(Endpoint endpoint, long context) throws FabricException {
        post(
                "fi_writemsg",
                fi_ops_rma.writemsg(fid_ep.rma(endpoint.pointer())),
                endpoint,
                context,
                Fi.FI_DELIVERY_COMPLETE());
    }

    private void post(String name, MemorySegment function, Endpoint endpoint, long context, long flags)
            throws FabricException {
        message.set(JAVA_LONG, fi_msg_rma.context$offset(), context);
        long result;
        try {
            result = (long) POST.invokeExact(function, endpoint.id(), message.address(), flags | Fi.FI_COMPLETION());
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        FabricException.check(name, result);
    }
}
