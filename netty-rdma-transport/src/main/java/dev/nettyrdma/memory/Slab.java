package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A run of pages that is registered as a whole and divided into chunks of one size.
 *
 * <p>A slab is reference-counted. Its pool has one reference, and so has each domain that has registered it. The pages
 * go back to the system with the last reference, so they are never discarded while they are registered.
 */
public final class Slab {
    /** Only chunks of at least this size can be found by address. Smaller ones are never worth sending in place. */
    public static final int MIN_FINDABLE_BYTES = 8 << 10;

    final Pool pool;
    final int sizeClass;
    final ByteBuffer memory;

    private final int chunkSize;
    private final long address;
    private final long length;
    private final @Nullable Chunk[] findable;
    private final AtomicInteger holders = new AtomicInteger(1);
    private volatile boolean retired;

    // Only the pool's owner, or the holder of the pool's lock, changes the fields below.
    /** The index of this slab among the pool's slabs of its size class. */
    int position;

    long descriptor;

    /** How many trims have passed since a chunk was taken. */
    int idleTrims;

    private @Nullable Chunk freeList;
    /** How much of the slab has been made into chunks. They are created on first use. */
    private long carvedBytes;

    private int chunksInUse;

    Slab(Pool pool, int sizeClass, int chunkSize, long address, long length) {
        this.pool = pool;
        this.sizeClass = sizeClass;
        this.chunkSize = chunkSize;
        this.address = address;
        this.length = length;
        findable = new Chunk[chunkSize < MIN_FINDABLE_BYTES ? 0 : (int) (length / chunkSize)];
        memory = NativeMemory.view(address, length);
    }

    public long address() {
        return address;
    }

    public long length() {
        return length;
    }

    /** Tells whether the pool has given this slab up, so that the domains should close their registrations of it. */
    public boolean isRetired() {
        return retired;
    }

    /**
     * Adds a reference. So that the slab cannot go meanwhile, the caller must be its pool or have a live buffer in it.
     */
    public void retain() {
        holders.incrementAndGet();
    }

    /** Drops a reference, and returns the pages to the system if it was the last. Any thread may call this. */
    public void release() {
        if (holders.decrementAndGet() == 0) {
            pool.memory.unmap(this);
        }
    }

    boolean isRegistered() {
        return holders.get() > 1;
    }

    /** Drops the pool's reference. */
    void retire() {
        retired = true;
        release();
    }

    @Nullable
    Chunk take() {
        Chunk chunk = freeList;
        if (chunk != null) {
            freeList = chunk.next;
        } else if (carvedBytes + chunkSize <= length) {
            chunk = new Chunk(this, address + carvedBytes, chunkSize);
            if (findable.length > 0) {
                findable[(int) (carvedBytes / chunkSize)] = chunk;
            }
            carvedBytes += chunkSize;
        } else {
            return null;
        }
        chunksInUse++;
        idleTrims = 0;
        return chunk;
    }

    /** Returns the large chunk that holds a live buffer's address. Any thread that was given the buffer may call this. */
    @Nullable
    Chunk chunkAt(long inside) {
        long number = (inside - address) / chunkSize;
        return number < findable.length ? findable[(int) number] : null;
    }

    void put(Chunk chunk) {
        chunk.next = freeList;
        freeList = chunk;
        chunksInUse--;
    }

    boolean isEmpty() {
        return chunksInUse == 0;
    }
}
