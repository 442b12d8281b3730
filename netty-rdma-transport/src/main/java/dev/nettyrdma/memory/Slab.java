package dev.nettyrdma.memory;

import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A run of pages, cut into chunks of one size. Its pool holds it, and so does each domain that has registered it; the
 * pages go back to the system when the last of them lets go.
 */
public final class Slab {
    final Pool pool;
    final int sizeClass;

    private final int chunkSize;
    private final long address;
    private final long length;
    private final AtomicInteger holders = new AtomicInteger(1);
    private volatile boolean retired;

    // The rest belongs to the pool.
    int position;
    long descriptor;
    boolean takenSinceTrim;
    private @Nullable Chunk free;
    private long carved;
    private int taken;

    Slab(Pool pool, int sizeClass, int chunkSize, long address, long length) {
        this.pool = pool;
        this.sizeClass = sizeClass;
        this.chunkSize = chunkSize;
        this.address = address;
        this.length = length;
    }

    public long address() {
        return address;
    }

    public long length() {
        return length;
    }

    /** Tells whether the pool is done with this slab, so that only registrations keep it. */
    public boolean isRetired() {
        return retired;
    }

    /** The caller must have a live buffer in this slab, or be its pool. */
    public void hold() {
        holders.incrementAndGet();
    }

    public void letGo() {
        if (holders.decrementAndGet() == 0) {
            pool.memory.unmap(this);
        }
    }

    void retire() {
        retired = true;
        letGo();
    }

    @Nullable
    Chunk take() {
        Chunk chunk = free;
        if (chunk != null) {
            free = chunk.next;
        } else if (carved + chunkSize <= length) {
            chunk = new Chunk(this, address + carved, chunkSize);
            carved += chunkSize;
        } else {
            return null;
        }
        taken++;
        takenSinceTrim = true;
        return chunk;
    }

    void put(Chunk chunk) {
        chunk.next = free;
        free = chunk;
        taken--;
    }

    boolean isEmpty() {
        return taken == 0;
    }
}
