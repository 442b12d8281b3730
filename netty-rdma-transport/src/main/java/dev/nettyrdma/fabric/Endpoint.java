package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_cm;
import dev.nettyrdma.bindings.fi_ops_msg;
import dev.nettyrdma.bindings.fid_ep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A connected endpoint ({@code FI_EP_MSG}). Use it in this order: enable it, post receives, connect or accept, and send
 * only once the event queue has reported the connection.
 */
public final class Endpoint extends Fid {
    /**
     * The most private data that tcp carries. The limit on verbs is 55 bytes, which is enough because only a bare hello
     * or a rejection is sent there.
     */
    private static final int MAX_PRIVATE_DATA = 256;

    /**
     * Calls {@code fi_send}, {@code fi_recv} and {@code fi_sendv}. With pointers passed as {@code long}, all three take
     * six words and return one.
     */
    private static final MethodHandle POST = Downcalls.raw(fi_ops_msg.send.descriptor());

    /**
     * How often a post is tried before {@code FI_EAGAIN} counts as an error. The verbs provider returns that code for
     * every failed post. The callers never overfill a queue, so one that keeps coming is a permanent failure.
     */
    private static final int POST_ATTEMPTS = 16;

    private MemorySegment receive = NULL;
    private MemorySegment send = NULL;
    private MemorySegment sendVector = NULL;

    Endpoint(MemorySegment pointer) {
        super(pointer);
    }

    /** Binds the queues and enables the endpoint. */
    public void enable(EventQueue events, CompletionQueue completions) throws FabricException {
        bind("fi_ep_bind", events, 0);
        bind("fi_ep_bind", completions, Fi.FI_TRANSMIT() | Fi.FI_RECV());
        FabricException.check("fi_enable", control(Fi.FI_ENABLE(), NULL));
        // Read the function pointers only now, because verbs changes the table in fi_enable.
        MemorySegment operations = fid_ep.msg(pointer());
        receive = fi_ops_msg.recv(operations);
        send = fi_ops_msg.send(operations);
        sendVector = fi_ops_msg.sendv(operations);
    }

    /**
     * Starts connecting, with this private data. The info that the endpoint was opened with must have the same
     * destination, because verbs 1.17 reads only the info and tcp only this argument.
     */
    public void connect(InetSocketAddress remote, byte[] data) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment function = fi_ops_cm.connect(connectionOperations());
            MemorySegment address = SocketAddresses.encode(remote, arena);
            FabricException.check(
                    "fi_connect",
                    fi_ops_cm.connect.invoke(function, pointer(), address, privateData(arena, data), data.length));
        }
    }

    public void accept(byte[] data) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment function = fi_ops_cm.accept(connectionOperations());
            FabricException.check(
                    "fi_accept", fi_ops_cm.accept.invoke(function, pointer(), privateData(arena, data), data.length));
        }
    }

    public @Nullable InetSocketAddress localAddress() {
        MemorySegment function = fi_ops_cm.getname(connectionOperations());
        return SocketAddresses.query((struct, length) -> fi_ops_cm.getname.invoke(function, pointer(), struct, length));
    }

    public void receive(long address, long length, long descriptor, long context) throws FabricException {
        post("fi_recv", receive, address, length, descriptor, context);
    }

    public void send(long address, long length, long descriptor, long context) throws FabricException {
        post("fi_send", send, address, length, descriptor, context);
    }

    public void send(Gather pieces, long context) throws FabricException {
        post("fi_sendv", sendVector, pieces.vectors(), pieces.descriptors(), pieces.count(), context);
    }

    private void post(String name, MemorySegment function, long first, long second, long third, long context)
            throws FabricException {
        checkOpen();
        for (int attempt = 1; ; attempt++) {
            long result;
            try {
                result = (long) POST.invokeExact(function, id(), first, second, third, 0L, context);
            } catch (Throwable t) {
                throw Downcalls.unexpected(t);
            }
            if (result == 0) {
                return;
            }
            if (result != -Fi.FI_EAGAIN() || attempt == POST_ATTEMPTS) {
                throw new FabricException(name, result);
            }
        }
    }

    private MemorySegment connectionOperations() {
        return fid_ep.cm(pointer());
    }

    static MemorySegment privateData(Arena arena, byte[] data) {
        if (data.length > MAX_PRIVATE_DATA) {
            throw new IllegalArgumentException("private data of " + data.length + " bytes");
        }
        return arena.allocateFrom(JAVA_BYTE, data);
    }
}
