package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * The completion queues of one domain, and the room in them. A device's queue that overruns ruins its endpoints without
 * notice, so each endpoint reserves room for all that it can have under way. tcp's one queue grows by itself.
 */
final class CompletionQueues {
    private static final int ENTRIES_PER_ENDPOINT = 2 * Geometry.DEFAULT.queueDepth();
    private static final int FIRST_ENTRIES = 1 << 8;
    private static final int MAX_ENTRIES = 1 << 15;

    // What mlx5 pins, going by its source.
    private static final int ENTRY_BYTES = 64;
    private static final int QUEUE_PAIR_BYTES = 20 << 10;

    /** Spreads the queues of all loops over the devices' interrupts. libfabric does not say how many there are. */
    private static final AtomicInteger NEXT_VECTOR = new AtomicInteger();

    private static volatile int vectors = Runtime.getRuntime().availableProcessors();

    private final Engine engine;
    private final Domain domain;
    private final boolean onDevice;
    private final CompletionQueue.Handler handler;
    private final Consumer<IOException> onFailure;
    private final Budget pinned = RegisteredMemory.get().pinned();
    private final List<Shared> queues = new ArrayList<>();

    /** One queue, and the endpoints that it has room for. */
    final class Shared extends Poller {
        final CompletionQueue queue;
        private final int entries;
        private int endpoints;

        private Shared(CompletionQueue queue, int entries) {
            super(engine, queue, engine.completionQueues());
            this.queue = queue;
            this.entries = entries;
        }

        @Override
        protected int read() throws FabricException {
            return queue.read(handler);
        }

        @Override
        protected void onFailure(IOException error) {
            onFailure.accept(error);
        }

        /** The endpoint has been closed, which can leave entries here without a signal. */
        void release() {
            endpoints--;
            refund(QUEUE_PAIR_BYTES);
            activate();
        }

        private boolean hasRoom() {
            return !onDevice || (endpoints + 1) * ENTRIES_PER_ENDPOINT < entries;
        }

        private boolean dispose() {
            close();
            refund((long) entries * ENTRY_BYTES);
            return true;
        }
    }

    CompletionQueues(
            Engine engine,
            Domain domain,
            boolean onDevice,
            CompletionQueue.Handler handler,
            Consumer<IOException> onFailure) {
        this.engine = engine;
        this.domain = domain;
        this.onDevice = onDevice;
        this.handler = handler;
        this.onFailure = onFailure;
    }

    /** Finds room for one more endpoint. */
    Shared reserve() throws IOException {
        Shared shared = withRoom();
        chargeEssential(QUEUE_PAIR_BYTES);
        shared.endpoints++;
        return shared;
    }

    private Shared withRoom() throws IOException {
        for (Shared shared : queues) {
            if (shared.hasRoom()) {
                return shared;
            }
        }
        int entries = queues.isEmpty() ? FIRST_ENTRIES : Math.min(2 * queues.getLast().entries, MAX_ENTRIES);
        for (; entries > FIRST_ENTRIES; entries /= 2) {
            if (pinned.tryCharge((long) entries * ENTRY_BYTES, Claim.GROWTH)) {
                try {
                    return open(entries);
                } catch (FabricException e) {
                    // Past the device's limit, or the kernel's: try half.
                }
            }
        }
        chargeEssential(FIRST_ENTRIES * ENTRY_BYTES);
        return open(FIRST_ENTRIES);
    }

    /** The queue has been charged for. */
    private Shared open(int entries) throws IOException {
        Shared shared;
        try {
            shared = new Shared(openQueue(entries - 1), entries); // Drivers add one, then round up to a power of two.
        } catch (FabricException e) {
            refund((long) entries * ENTRY_BYTES);
            throw e;
        }
        try {
            shared.start();
        } catch (IOException e) {
            shared.dispose();
            throw e;
        }
        queues.add(shared);
        return shared;
    }

    private CompletionQueue openQueue(int size) throws FabricException {
        int vector = onDevice ? Math.floorMod(NEXT_VECTOR.getAndIncrement(), vectors) : 0;
        try {
            return domain.openCompletionQueue(size, vector);
        } catch (FabricException e) {
            if (vector == 0 || e.errno() != Errno.INVALID) {
                throw e;
            }
            CompletionQueue queue = domain.openCompletionQueue(size, 0);
            vectors = vector;
            return queue;
        }
    }

    private void chargeEssential(long bytes) throws IOException {
        if (onDevice && !pinned.tryCharge(bytes, Claim.ESSENTIAL)) {
            throw new SocketException("no pinned memory is left for another connection's queues: " + pinned.explain());
        }
    }

    private void refund(long bytes) {
        if (onDevice) {
            pinned.refund(bytes);
        }
    }

    void activate() {
        for (int i = 0; i < queues.size(); i++) {
            queues.get(i).activate();
        }
    }

    void drain() {
        for (int i = 0; i < queues.size(); i++) {
            queues.get(i).drain();
        }
    }

    void trim() {
        if (queues.size() > 1) {
            queues.subList(1, queues.size()).removeIf(shared -> shared.endpoints == 0 && shared.dispose());
        }
    }

    void close() {
        queues.removeIf(Shared::dispose);
    }
}
