package dev.nettyrdma.msg;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.bindings.fi_ops_rma;
import dev.nettyrdma.bindings.fid_ep;
import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Rollback;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** A client that speaks libfabric and only as much of the protocol as a test tells it to. */
public final class RawPeer implements AutoCloseable, EventQueue.Handler, CompletionQueue.Handler {
    private static final int SLOT = 256 << 10;
    private static final int SLOTS = 8;

    private final Arena arena = Arena.ofShared();
    private final MemorySegment memory = arena.allocate((long) SLOT * 2 * SLOTS, 4096);
    private final Rollback opened = new Rollback();
    private final EventQueue events;
    private final CompletionQueue completions;
    private final Endpoint endpoint;
    private final long descriptor;
    private int sends;

    /** Runs for each successful completion. */
    public volatile Runnable onCompletion = () -> {};

    public volatile byte[] answer;
    public volatile boolean connected;
    public volatile boolean disconnected;

    public RawPeer(InetSocketAddress server, byte[] hello) throws Exception {
        this(
                (FabricProvider)
                        Providers.parseList("provider", Environment.PROVIDER).getFirst(),
                server,
                hello);
    }

    public RawPeer(FabricProvider provider, InetSocketAddress server, byte[] hello) throws Exception {
        try (Info info = provider.connectsOver().route(null, server)) {
            Fabric fabric = opened.add(Fabric.open(info));
            Domain domain = opened.add(fabric.openDomain(info));
            events = opened.add(fabric.openEventQueue());
            completions = opened.add(domain.openCompletionQueue(255, 0));
            descriptor = opened.add(domain.register(memory.address(), memory.byteSize()))
                    .descriptor();
            endpoint = opened.add(domain.openEndpoint(info));
        }
        endpoint.enable(events, completions);
        for (int slot = 0; slot < SLOTS; slot++) {
            endpoint.receive(memory.address() + (long) slot * SLOT, SLOT, descriptor, 1);
        }
        endpoint.connect(server, hello);
        Await.until("the server answers", () -> poll() && answer != null);
    }

    public static byte[] goodHello() {
        return new Hello(1, 1, SLOT, SLOT, SLOTS, 1 << 20, Hello.ONE_SIDED).encode();
    }

    public void send(byte[] frame) throws Exception {
        MemorySegment buffer =
                memory.asSlice((long) (SLOTS + sends++) * SLOT, frame.length).copyFrom(MemorySegment.ofArray(frame));
        endpoint.send(buffer.address(), frame.length, descriptor, 2);
        poll();
    }

    /** Writes with remote CQ data, which the protocol never does. */
    public void writeWithData(long address, long key, int length) {
        MemorySegment pointer = fid_ep.reinterpret(MemorySegment.ofAddress(endpoint.id()), arena, null);
        assertThat(fi_ops_rma.writedata.invoke(
                        fi_ops_rma.writedata(fid_ep.rma(pointer)),
                        pointer,
                        memory,
                        length,
                        MemorySegment.ofAddress(descriptor),
                        1,
                        0,
                        address,
                        key,
                        MemorySegment.NULL))
                .isZero();
    }

    /**
     * Reads both queues, so that the provider makes progress. It returns true, so that it can start an awaited
     * condition.
     */
    public boolean poll() throws FabricException {
        while (completions.read(this) > 0 || events.read(this)) {
            // The loop's condition does the reading.
        }
        return true;
    }

    @Override
    public void onConnected(long id, byte[] data) {
        connected = true;
        answer = data;
    }

    @Override
    public void onShutdown(long id) {
        disconnected = true;
    }

    @Override
    public void onError(long id, FabricException error, byte[] data) {
        disconnected = true;
        answer = data;
    }

    @Override
    public void onError(long context, FabricException error) {
        disconnected = true;
    }

    @Override
    public void onCompletion(long context, long length) {
        onCompletion.run();
    }

    @Override
    public void close() {
        opened.close();
        if (arena.scope().isAlive()) {
            arena.close();
        }
    }
}
