package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.fi_ops_ep;
import dev.nettyrdma.bindings.fi_ops_tagged;
import dev.nettyrdma.bindings.fid_ep;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * A reliable-datagram endpoint ({@code FI_EP_RDM}) whose messages carry a 64-bit tag, and whose buffers need no
 * registration. A post returns false if it must be retried later.
 */
public final class TaggedEndpoint extends UnconnectedEndpoint {
    private static final MethodHandle RECEIVE = Downcalls.raw(fi_ops_tagged.recv.descriptor());
    /** Calls both {@code fi_tsend} and {@code fi_tsendv}, whose signatures match once pointers are {@code long}. */
    private static final MethodHandle SEND = Downcalls.raw(fi_ops_tagged.send.descriptor());

    private static final MethodHandle INJECT = Downcalls.raw(fi_ops_tagged.inject.descriptor());

    private MemorySegment receive = NULL;
    private MemorySegment send = NULL;
    private MemorySegment sendVector = NULL;
    private MemorySegment inject = NULL;

    TaggedEndpoint(MemorySegment pointer) {
        super(pointer);
    }

    /**
     * Binds an event queue, before {@link #start}. Without one, efa aborts the process on an error that belongs to no
     * operation.
     */
    public void bindEventQueue(EventQueue events) throws FabricException {
        bind("fi_ep_bind", events, 0);
    }

    /** Binds the address vector and the queue, and enables the endpoint. This must precede any post. */
    public void start(AddressVector peers, TaggedQueue completions) throws FabricException {
        enable(peers, completions);
        MemorySegment operations = fid_ep.tagged(pointer());
        receive = fi_ops_tagged.recv(operations);
        send = fi_ops_tagged.send(operations);
        sendVector = fi_ops_tagged.sendv(operations);
        inject = fi_ops_tagged.inject(operations);
    }

    /** Posts a buffer for any tag from any peer. */
    public boolean receive(long address, long length, long context) throws FabricException {
        checkOpen();
        long result;
        try {
            result = (long)
                    RECEIVE.invokeExact(receive, id(), address, length, 0L, AddressVector.NONE, 0L, -1L, context);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        return isPosted("fi_trecv", result);
    }

    public boolean send(long address, long length, long peer, long tag, long context) throws FabricException {
        return isPosted("fi_tsend", post(send, address, length, 0, peer, tag, context));
    }

    public boolean send(Gather pieces, long peer, long tag, long context) throws FabricException {
        return isPosted("fi_tsendv", post(sendVector, pieces.vectors(), 0, pieces.count(), peer, tag, context));
    }

    private long post(MemorySegment function, long first, long second, long third, long peer, long tag, long context) {
        checkOpen();
        try {
            return (long) SEND.invokeExact(function, id(), first, second, third, peer, tag, context);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
    }

    /** Sends at most {@link Info#injectSize} bytes. The buffer is free at once, and no completion follows. */
    public boolean inject(long address, long length, long peer, long tag) throws FabricException {
        checkOpen();
        long result;
        try {
            result = (long) INJECT.invokeExact(inject, id(), address, length, peer, tag);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        return isPosted("fi_tinject", result);
    }

    /** Cancels the oldest posted receive with this context, which then completes with an error. */
    public void cancel(long context) throws FabricException {
        FabricException.check(
                "fi_cancel",
                fi_ops_ep.cancel.invoke(
                        fi_ops_ep.cancel(fid_ep.ops(pointer())), pointer(), MemorySegment.ofAddress(context)));
    }
}
