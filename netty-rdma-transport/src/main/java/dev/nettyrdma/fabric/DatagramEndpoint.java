package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.fi_ops_msg;
import dev.nettyrdma.bindings.fid_ep;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** An unreliable datagram endpoint ({@code FI_EP_DGRAM}). A post returns false if it must be retried later. */
public final class DatagramEndpoint extends UnconnectedEndpoint {
    /** Calls both {@code fi_send} and {@code fi_recv}, which have the same signature. */
    private static final MethodHandle POST = Downcalls.raw(fi_ops_msg.send.descriptor());

    private MemorySegment receive = NULL;
    private MemorySegment send = NULL;

    DatagramEndpoint(MemorySegment pointer) {
        super(pointer);
    }

    /** Binds the address vector and the queue, and enables the endpoint. This must precede any post. */
    public void start(AddressVector peers, CompletionQueue completions) throws FabricException {
        enable(peers, completions);
        receive = fi_ops_msg.recv(fid_ep.msg(pointer()));
        send = fi_ops_msg.send(fid_ep.msg(pointer()));
    }

    public boolean receive(long address, long length, long descriptor, long context) throws FabricException {
        return isPosted("fi_recv", post(receive, address, length, descriptor, AddressVector.NONE, context));
    }

    public boolean send(long address, long length, long descriptor, long peer, long context) throws FabricException {
        return isPosted("fi_send", post(send, address, length, descriptor, peer, context));
    }

    private long post(MemorySegment function, long address, long length, long descriptor, long peer, long context) {
        checkOpen();
        try {
            return (long) POST.invokeExact(function, id(), address, length, descriptor, peer, context);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
    }
}
