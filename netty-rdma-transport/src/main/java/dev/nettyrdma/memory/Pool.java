package dev.nettyrdma.memory;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.memory.Budget.Claim;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Hands out chunks of a fixed set of sizes, adding slabs on demand and giving up idle ones.
 *
 * <p>A pool may have an owner, which is an event loop. Only that thread takes chunks and trims, and it needs no lock.
 * Other threads put the chunks that they free on a list, which the owner collects. A pool that has no owner, or has
 * been disowned, is used under its lock and trims itself on a timer.
 */
public final class Pool {
    private static final long MIN_SLAB_BYTES = 64 << 10;
    private static final long MAX_SLAB_BYTES = 4 << 20;
    private static final Executor AFTER_ONE_SECOND = CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS);

    /** Registers each new slab with a device, for a pool whose chunks are posted as receives or sends. */
    public interface Registrar {
        long REFUSED = -1;

        /** Returns the slab's descriptor, or {@link #REFUSED}. */
        long register(Slab slab, Claim claim);
    }

    final RegisteredMemory memory;

    private final Bin[] bins;
    private final Registrar registrar;
    private volatile @Nullable ThreadAwareExecutor owner;
    /** The chunks that other threads have freed. It changes only under the lock; the owner tests it without. */
    private volatile @Nullable Chunk freedByOthers;

    private boolean trimScheduled;

    /** The slabs of one size class, oldest first. Taking from the oldest lets the newest empty after a burst. */
    private static final class Bin {
        final int chunkSize;
        final List<Slab> slabs = new ArrayList<>();
        /** Where the search for a free chunk starts: all the slabs before this index are full. */
        int firstWithRoom;

        /** One chunk that the owner has freed. It is kept out of its slab, since it is usually wanted again at once. */
        @Nullable
        Chunk cached;

        Bin(int chunkSize) {
            this.chunkSize = chunkSize;
        }

        @Nullable
        Chunk take() {
            Chunk chunk = cached;
            if (chunk == null) {
                return takeFromSlab();
            }
            cached = null;
            requireNonNull(chunk.slab).idleTrims = 0;
            return chunk;
        }

        private @Nullable Chunk takeFromSlab() {
            for (; firstWithRoom < slabs.size(); firstWithRoom++) {
                Chunk chunk = slabs.get(firstWithRoom).take();
                if (chunk != null) {
                    return chunk;
                }
            }
            return null;
        }
    }

    Pool(RegisteredMemory memory, int[] chunkSizes, @Nullable ThreadAwareExecutor owner, Registrar registrar) {
        this.memory = memory;
        this.owner = owner;
        this.registrar = registrar;
        bins = new Bin[chunkSizes.length];
        for (int i = 0; i < bins.length; i++) {
            bins[i] = new Bin(chunkSizes[i]);
        }
    }

    /** Returns a buffer over one whole chunk, or null if memory is refused. Only the owner may call this. */
    public @Nullable ChunkBuffer takeBuffer(int sizeClass, Claim claim) {
        Chunk chunk = take(sizeClass, claim);
        return chunk == null ? null : chunk.open(memory, ByteBufAllocator.DEFAULT, chunk.size, chunk.size);
    }

    /** Returns a free chunk, or null if memory is refused. The caller must own the pool or hold its lock. */
    @Nullable
    Chunk take(int sizeClass, Claim claim) {
        Chunk chunk = bins[sizeClass].take();
        return chunk != null ? chunk : takeSlowly(sizeClass, claim);
    }

    private @Nullable Chunk takeSlowly(int sizeClass, Claim claim) {
        Bin bin = bins[sizeClass];
        collectFreedByOthers();
        Chunk chunk = bin.take();
        if (chunk != null) {
            return chunk;
        }
        // Each new slab is twice as large as the last, up to a cap. If that much is refused, try the smallest.
        long smallest = slabLength(bin, MIN_SLAB_BYTES);
        long grown = MIN_SLAB_BYTES << Math.min(bin.slabs.size(), Integer.SIZE);
        long wanted = slabLength(bin, Math.min(grown, Math.min(MAX_SLAB_BYTES, memory.largestSlab())));
        boolean added = addSlab(sizeClass, wanted, claim) || (smallest < wanted && addSlab(sizeClass, smallest, claim));
        return added ? bin.take() : null;
    }

    /** Returns a slab length near the target, which holds at least one chunk and is a whole number of pages. */
    private long slabLength(Bin bin, long target) {
        long chunks = Math.max(1, Math.max(target, MIN_SLAB_BYTES) / bin.chunkSize);
        return memory.inWholePages(chunks * bin.chunkSize);
    }

    private boolean addSlab(int sizeClass, long length, Claim claim) {
        Bin bin = bins[sizeClass];
        Slab slab = memory.map(this, sizeClass, bin.chunkSize, length, claim);
        if (slab == null) {
            return false;
        }
        slab.descriptor = registrar.register(slab, claim);
        if (slab.descriptor == Registrar.REFUSED) {
            slab.retire();
            return false;
        }
        slab.position = bin.slabs.size();
        bin.slabs.add(slab);
        return true;
    }

    boolean isOwnedByCaller() {
        ThreadAwareExecutor executor = owner;
        return executor != null && executor.isExecutorThread(Thread.currentThread());
    }

    /** Returns a chunk to the pool. Any thread may call this. */
    void free(Slab slab, Chunk chunk) {
        if (!isOwnedByCaller()) {
            freeLocked(slab, chunk);
        } else if (bins[slab.sizeClass].cached == null) {
            bins[slab.sizeClass].cached = chunk;
        } else {
            put(slab, chunk);
        }
    }

    private synchronized void freeLocked(Slab slab, Chunk chunk) {
        if (owner != null) {
            chunk.next = freedByOthers;
            freedByOthers = chunk;
            return;
        }
        put(slab, chunk);
        if (slab.isEmpty()) {
            scheduleTrim();
        }
    }

    private void put(Slab slab, Chunk chunk) {
        slab.put(chunk);
        Bin bin = bins[slab.sizeClass];
        bin.firstWithRoom = Math.min(bin.firstWithRoom, slab.position);
    }

    private void collectFreedByOthers() {
        if (freedByOthers == null) {
            return;
        }
        Chunk chunk;
        synchronized (this) {
            chunk = freedByOthers;
            freedByOthers = null;
        }
        while (chunk != null && chunk.slab != null) {
            Chunk next = chunk.next;
            put(chunk.slab, chunk);
            chunk = next;
        }
    }

    /**
     * Gives up the empty slabs that nothing was taken from since the last call, or for {@linkplain
     * RegisteredMemory#WARM_TRIMS longer} if they are registered. Only the owner may call this.
     */
    public void trim() {
        trim(false);
    }

    /** Retires the idle empty slabs or, if {@code fully}, all empty ones. Returns whether an empty slab remains. */
    private boolean trim(boolean fully) {
        collectFreedByOthers();
        boolean emptyRemains = false;
        int warmTrims = memory.mayKeepWarm() ? RegisteredMemory.WARM_TRIMS : 1;
        for (Bin bin : bins) {
            Chunk cached = bin.cached;
            bin.cached = null;
            if (cached != null) {
                put(requireNonNull(cached.slab), cached);
            }
            int kept = 0;
            for (int i = 0; i < bin.slabs.size(); i++) {
                Slab slab = bin.slabs.get(i);
                if (slab.isEmpty() && (fully || slab.idleTrims >= (slab.isRegistered() ? warmTrims : 1))) {
                    slab.retire();
                } else {
                    emptyRemains |= slab.isEmpty();
                    slab.idleTrims = Math.min(slab.idleTrims + 1, RegisteredMemory.WARM_TRIMS);
                    slab.position = kept;
                    bin.slabs.set(kept++, slab);
                }
            }
            while (bin.slabs.size() > kept) {
                bin.slabs.removeLast();
            }
            bin.firstWithRoom = 0;
        }
        return emptyRemains;
    }

    /**
     * Ends the ownership and gives up all empty slabs. The owner calls this last. Buffers that are still in use stay
     * valid, and their slabs are trimmed after they have been released.
     */
    public synchronized void disown() {
        owner = null;
        trim(true);
    }

    private void scheduleTrim() {
        if (!trimScheduled) {
            trimScheduled = true;
            AFTER_ONE_SECOND.execute(this::trimUnowned);
        }
    }

    private synchronized void trimUnowned() {
        trimScheduled = false;
        if (trim(false)) {
            scheduleTrim();
        }
    }
}
