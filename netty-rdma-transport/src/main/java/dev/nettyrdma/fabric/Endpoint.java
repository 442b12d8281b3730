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

/** A connected {@code fid_ep}. The order is: enable, post receives, connect or accept, and send once connected. */
public final class Endpoint extends Fid {
    /** What tcp carries with a connect, an accept or a rejection. verbs carries 55 bytes, which a hello alone keeps to. */
    private static final int MAX_PRIVATE_DATA = 256;

    /** Serves fi_recv and fi_sendv too: once pointers are plain words, all three take six and return one. */
    private static final MethodHandle POST = Downcalls.raw(fi_ops_msg.send.descriptor());

    /** verbs answers "try again" to every failed post. With our queues counted, a repeated one is permanent. */
    private static final int POST_ATTEMPTS = 16;

    private MemorySegment receive = NULL;
    private MemorySegment send = NULL;
    private MemorySegment sendVector = NULL;

    Endpoint(MemorySegment pointer) {
        super(pointer);
    }

    public void enable(EventQueue events, CompletionQueue completions) throws FabricException {
        bind("fi_ep_bind", events, 0);
        bind("fi_ep_bind", completions, Fi.FI_TRANSMIT() | Fi.FI_RECV());
        FabricException.check("fi_enable", control(Fi.FI_ENABLE(), NULL));
        // verbs edits this table in fi_enable.
        MemorySegment operations = fid_ep.msg(pointer());
        receive = fi_ops_msg.recv(operations);
        send = fi_ops_msg.send(operations);
        sendVector = fi_ops_msg.sendv(operations);
    }

    /** The endpoint's info must name the same address: verbs 1.17 looks only there, and tcp only here. */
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
