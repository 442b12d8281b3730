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
 * Opens the completion queues of one domain, and assigns each endpoint to one that has room for it. A device's queue
 * that overruns breaks its endpoints without any report, so each endpoint reserves an entry for every operation that it
 * can have outstanding. Each further queue is twice as large, up to a limit. On tcp one queue serves all endpoints,
 * because it grows by itself.
 */
final class CompletionQueues {
    private static final int ENTRIES_PER_ENDPOINT = 2 * Geometry.DEFAULT.queueDepth();
    private static final int FIRST_ENTRIES = 1 << 8;
    private static final int MAX_ENTRIES = 1 << 15;

    // Estimates of the memory that the driver pins, for the budget. They come from the source of mlx5.
    private static final int ENTRY_BYTES = 64;
    private static final int QUEUE_PAIR_BYTES = 20 << 10;

    /** Spreads the queues of all loops over the devices' completion vectors, and so over their interrupts. */
    private static final AtomicInteger NEXT_VECTOR = new AtomicInteger();

    /** A guess at the number of vectors, which libfabric does not report. It is lowered when a device rejects one. */
    private static volatile int vectorCount = Runtime.getRuntime().availableProcessors();

    private final Engine engine;
    private final Domain domain;
    private final boolean onDevice;
    private final CompletionQueue.Handler handler;
    private final Consumer<IOException> onFailure;
    private final Budget pinned = RegisteredMemory.get().pinned();
    private final List<SharedQueue> queues = new ArrayList<>();

    /** One completion queue, with a count of the endpoints that have reserved room in it. */
    final class SharedQueue extends Poller {
        final CompletionQueue queue;
        private final int entries;
        private int endpoints;

        private SharedQueue(CompletionQueue queue, int entries) {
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

        /**
         * Returns the reservation of an endpoint that has been closed. The queue is activated because the close can add
         * entries without signalling the descriptor.
         */
        void release() {
            endpoints--;
            refund(QUEUE_PAIR_BYTES);
            activate();
        }

        private boolean hasRoom() {
            return !onDevice || (endpoints + 1) * ENTRIES_PER_ENDPOINT < entries;
        }

        /** Closes the queue and refunds its memory. It always returns true, for use in {@code removeIf}. */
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

    /** Reserves room for one more endpoint, and returns the queue to bind it to. */
    SharedQueue reserve() throws IOException {
        SharedQueue shared = findOrOpenQueue();
        chargeEssential(QUEUE_PAIR_BYTES);
        shared.endpoints++;
        return shared;
    }

    private SharedQueue findOrOpenQueue() throws IOException {
        for (SharedQueue shared : queues) {
            if (shared.hasRoom()) {
                return shared;
            }
        }
        int entries = queues.isEmpty() ? FIRST_ENTRIES : Math.min(2 * queues.getLast().entries, MAX_ENTRIES);
        for (; entries > FIRST_ENTRIES; entries /= 2) {
            if (pinned.tryCharge(inWholePages((long) entries * ENTRY_BYTES), Claim.GROWTH)) {
                try {
                    return open(entries);
                } catch (FabricException e) {
                    // The size exceeds the device's limit or the kernel's, so try half of it.
                }
            }
        }
        chargeEssential(FIRST_ENTRIES * ENTRY_BYTES);
        return open(FIRST_ENTRIES);
    }

    /** Opens and starts a queue. The caller has charged its memory to the budget, and a failure here refunds it. */
    private SharedQueue open(int entries) throws IOException {
        SharedQueue shared;
        try {
            // Ask for one entry fewer, because drivers add one and then round up to a power of two.
            shared = new SharedQueue(openQueue(entries - 1), entries);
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
        int vector = onDevice ? Math.floorMod(NEXT_VECTOR.getAndIncrement(), vectorCount) : 0;
        try {
            return domain.openCompletionQueue(size, vector);
        } catch (FabricException e) {
            if (vector == 0 || e.errno() != Errno.INVALID) {
                throw e;
            }
            CompletionQueue queue = domain.openCompletionQueue(size, 0);
            vectorCount = vector;
            return queue;
        }
    }

    private void chargeEssential(long bytes) throws IOException {
        if (onDevice && !pinned.tryCharge(inWholePages(bytes), Claim.ESSENTIAL)) {
            throw new SocketException("no pinned memory is left for another connection's queues: " + pinned.explain());
        }
    }

    private void refund(long bytes) {
        if (onDevice) {
            pinned.refund(inWholePages(bytes));
        }
    }

    /** A driver gives each queue pages of its own. */
    private static long inWholePages(long bytes) {
        return RegisteredMemory.get().inWholePages(bytes);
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

    /** Closes the queues that no endpoint uses, except the first. */
    void trim() {
        if (queues.size() > 1) {
            queues.subList(1, queues.size()).removeIf(shared -> shared.endpoints == 0 && shared.dispose());
        }
    }

    void close() {
        queues.removeIf(SharedQueue::dispose);
    }
}
