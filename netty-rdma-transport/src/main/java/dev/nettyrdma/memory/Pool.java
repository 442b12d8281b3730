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
 * Slabs in a set of chunk sizes.
 *
 * <p>A pool with an owner is taken from and trimmed by that executor's thread alone, with no lock; other threads leave
 * what they free on a list for it. A pool with no owner, or none any more, is used under its lock and trims itself.
 */
public final class Pool {
    private static final long MIN_SLAB_BYTES = 64 << 10;
    private static final long MAX_SLAB_BYTES = 4 << 20;
    private static final long PAGE_BYTES = 4 << 10;
    private static final Executor LATER = CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS);

    /** Registers the slabs of a pool whose chunks go straight to a device. */
    public interface Registrar {
        long REFUSED = -1;

        /** Returns the slab's descriptor, or {@link #REFUSED}. */
        long register(Slab slab, Claim claim);
    }

    final RegisteredMemory memory;

    private final Shelf[] shelves;
    private final Registrar registrar;
    private volatile @Nullable ThreadAwareExecutor owner;
    private volatile @Nullable Chunk returned;
    private boolean trimScheduled;

    /** The slabs of one size, oldest first. Taking from the oldest lets the newest drain after a burst. */
    private static final class Shelf {
        final int chunkSize;
        final List<Slab> slabs = new ArrayList<>();
        int firstWithRoom;

        /** A freed chunk that is kept out of its slab, since most are wanted again at once. */
        @Nullable
        Chunk recent;

        Shelf(int chunkSize) {
            this.chunkSize = chunkSize;
        }

        @Nullable
        Chunk take() {
            Chunk chunk = recent;
            if (chunk == null) {
                return takeFromSlab();
            }
            recent = null;
            requireNonNull(chunk.slab).takenSinceTrim = true;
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
        shelves = new Shelf[chunkSizes.length];
        for (int i = 0; i < shelves.length; i++) {
            shelves[i] = new Shelf(chunkSizes[i]);
        }
    }

    /** Returns a buffer over one whole chunk, or null if the claim is refused. For the owner only. */
    public @Nullable ChunkBuffer takeBuffer(int sizeClass, Claim claim) {
        Chunk chunk = take(sizeClass, claim);
        return chunk == null ? null : chunk.open(memory, ByteBufAllocator.DEFAULT, chunk.size, chunk.size);
    }

    /** The caller owns the pool or holds its lock. */
    @Nullable
    Chunk take(int sizeClass, Claim claim) {
        Chunk chunk = shelves[sizeClass].take();
        return chunk != null ? chunk : takeSlowly(sizeClass, claim);
    }

    private @Nullable Chunk takeSlowly(int sizeClass, Claim claim) {
        Shelf shelf = shelves[sizeClass];
        collectReturned();
        Chunk chunk = shelf.take();
        if (chunk != null) {
            return chunk;
        }
        long smallest = slabLength(shelf, MIN_SLAB_BYTES);
        long grown = MIN_SLAB_BYTES << Math.min(shelf.slabs.size(), Integer.SIZE);
        long wanted = slabLength(shelf, Math.min(grown, Math.min(MAX_SLAB_BYTES, memory.largestSlab())));
        boolean added = addSlab(sizeClass, wanted, claim) || (smallest < wanted && addSlab(sizeClass, smallest, claim));
        return added ? shelf.take() : null;
    }

    private static long slabLength(Shelf shelf, long target) {
        long chunks = Math.max(1, Math.max(target, MIN_SLAB_BYTES) / shelf.chunkSize);
        return Math.ceilDiv(chunks * shelf.chunkSize, PAGE_BYTES) * PAGE_BYTES;
    }

    private boolean addSlab(int sizeClass, long length, Claim claim) {
        Shelf shelf = shelves[sizeClass];
        Slab slab = memory.map(this, sizeClass, shelf.chunkSize, length, claim);
        if (slab == null) {
            return false;
        }
        slab.descriptor = registrar.register(slab, claim);
        if (slab.descriptor == Registrar.REFUSED) {
            slab.retire();
            return false;
        }
        slab.position = shelf.slabs.size();
        shelf.slabs.add(slab);
        return true;
    }

    boolean isOwnedByCaller() {
        ThreadAwareExecutor executor = owner;
        return executor != null && executor.isExecutorThread(Thread.currentThread());
    }

    void give(Slab slab, Chunk chunk) {
        if (!isOwnedByCaller()) {
            giveLocked(slab, chunk);
        } else if (shelves[slab.sizeClass].recent == null) {
            shelves[slab.sizeClass].recent = chunk;
        } else {
            put(slab, chunk);
        }
    }

    private synchronized void giveLocked(Slab slab, Chunk chunk) {
        if (owner != null) {
            chunk.next = returned;
            returned = chunk;
            return;
        }
        put(slab, chunk);
        if (slab.isEmpty()) {
            scheduleTrim();
        }
    }

    private void put(Slab slab, Chunk chunk) {
        slab.put(chunk);
        Shelf shelf = shelves[slab.sizeClass];
        shelf.firstWithRoom = Math.min(shelf.firstWithRoom, slab.position);
    }

    private void collectReturned() {
        if (returned == null) {
            return;
        }
        Chunk chunk;
        synchronized (this) {
            chunk = returned;
            returned = null;
        }
        while (chunk != null && chunk.slab != null) {
            Chunk next = chunk.next;
            put(chunk.slab, chunk);
            chunk = next;
        }
    }

    /** Gives back the empty slabs that nobody has taken from since the last call. For the owner only. */
    public void trim() {
        trim(false);
    }

    /** Returns whether an empty slab remains. */
    private boolean trim(boolean fully) {
        collectReturned();
        boolean emptyRemains = false;
        for (Shelf shelf : shelves) {
            Chunk recent = shelf.recent;
            shelf.recent = null;
            if (recent != null) {
                put(requireNonNull(recent.slab), recent);
            }
            int kept = 0;
            for (int i = 0; i < shelf.slabs.size(); i++) {
                Slab slab = shelf.slabs.get(i);
                if (slab.isEmpty() && (fully || !slab.takenSinceTrim)) {
                    slab.retire();
                } else {
                    emptyRemains |= slab.isEmpty();
                    slab.takenSinceTrim = false;
                    slab.position = kept;
                    shelf.slabs.set(kept++, slab);
                }
            }
            while (shelf.slabs.size() > kept) {
                shelf.slabs.removeLast();
            }
            shelf.firstWithRoom = 0;
        }
        return emptyRemains;
    }

    /** The owner's last call. Buffers that are still out stay valid, and their slabs go when they are released. */
    public synchronized void disown() {
        owner = null;
        trim(true);
    }

    private void scheduleTrim() {
        if (!trimScheduled) {
            trimScheduled = true;
            LATER.execute(this::trimUnowned);
        }
    }

    private synchronized void trimUnowned() {
        trimScheduled = false;
        if (trim(false)) {
            scheduleTrim();
        }
    }
}
