package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import dev.nettyrdma.memory.Budget.Claim;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.FastThreadLocal;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Manages all the memory that may be registered with devices: it creates the pools, serves the allocator, and has the
 * two budgets that bound them. It is thread-safe. Each copy of this library has one instance, and all of a
 * process's copies draw on the same budgets.
 */
public final class RegisteredMemory {
    public static final String CAP_PROPERTY = "dev.nettyrdma.maxRegisteredMemory";

    /**
     * For how many trims, which are a second apart, what a device has pinned outlives its last use. Pinning takes
     * milliseconds, which traffic that comes in bursts would otherwise pay for each burst.
     */
    public static final int WARM_TRIMS = 10;

    private static final int SHARED_POOLS = 4;
    private static volatile @Nullable RegisteredMemory instance;

    private final long pageBytes;
    private final Budget pooled;
    private final Budget pinned;
    private final AddressSpace addresses;
    private final FastThreadLocal<Pool> loopPool = new FastThreadLocal<>();
    /** The allocator's pools for threads that have none of their own. There are several to reduce lock contention. */
    private final Pool[] sharedPools;

    /**
     * Creates an instance with limits of its own. Outside tests, use {@link #get}.
     *
     * @param cap the most bytes that all slabs together may have
     * @param lockLimit the most bytes that the process may pin
     */
    public RegisteredMemory(long cap, long lockLimit) {
        this(cap, lockLimit, pageSize());
    }

    private static long pageSize() {
        return NativeMemory.isAccessible() ? NativeMemory.pageSize() : 1;
    }

    RegisteredMemory(long cap, long lockLimit, long pageBytes) {
        this(cap, lockLimit, pageBytes, Budget.Ledger.unshared(), Budget.Ledger.unshared());
    }

    private RegisteredMemory(
            long cap, long lockLimit, long pageBytes, Budget.Ledger pooledLedger, Budget.Ledger pinnedLedger) {
        this.pageBytes = pageBytes;
        String raiseCap = "raise -D" + CAP_PROPERTY;
        pooled = new Budget(pooledLedger, cap, raiseCap);
        pinned = lockLimit < cap
                ? new Budget(
                        pinnedLedger,
                        lockLimit,
                        "raise the memlock limit (ulimit -l, LimitMEMLOCK=) or grant CAP_IPC_LOCK")
                : new Budget(pinnedLedger, cap, raiseCap);
        addresses = new AddressSpace(cap);
        sharedPools = Stream.generate(() -> newAllocatorPool(null))
                .limit(SHARED_POOLS)
                .toArray(Pool[]::new);
    }

    /** Returns the process's instance, or throws {@link IllegalArgumentException} if the cap is not a valid size. */
    public static RegisteredMemory get() {
        RegisteredMemory memory = instance;
        return memory != null ? memory : create();
    }

    private static synchronized RegisteredMemory create() {
        RegisteredMemory memory = instance;
        if (memory == null) {
            long lockLimit = NativeMemory.isAccessible() ? NativeMemory.lockLimit() : 0;
            instance = memory = new RegisteredMemory(
                    configuredCap(), lockLimit, pageSize(), Budget.Ledger.POOLED, Budget.Ledger.PINNED);
        }
        return memory;
    }

    /** Returns the cap that {@link #CAP_PROPERTY} sets, or else the {@link DefaultCap}. */
    public static long configuredCap() {
        return requestedCap().orElseGet(DefaultCap::ofThisJvm);
    }

    /** Returns the value of {@link #CAP_PROPERTY}, or throws {@link IllegalArgumentException} if that is no size. */
    public static OptionalLong requestedCap() {
        String cap = System.getProperty(CAP_PROPERTY);
        return cap == null ? OptionalLong.empty() : OptionalLong.of(ByteSize.parse(CAP_PROPERTY, cap));
    }

    /** Returns the bytes in all the process's slabs. Unlike {@link #get}, this reserves nothing. */
    public static long pooledInProcess() {
        return Budget.Ledger.POOLED.used().get();
    }

    public static long pinnedInProcess() {
        return Budget.Ledger.PINNED.used().get();
    }

    /** Returns the budget of memory in slabs, which counts each slab once, registered or not. */
    public Budget pooled() {
        return pooled;
    }

    /**
     * Returns the budget of memory that the kernel pins. It counts a slab once for each domain that registers it, and
     * also the devices' queues and the regions that are exposed to peers.
     */
    public Budget pinned() {
        return pinned;
    }

    /** Tells whether idle memory may be kept for {@link #WARM_TRIMS}, because nobody else is short of it. */
    public boolean mayKeepWarm() {
        return !pooled.isTight() && !pinned.isTight();
    }

    /** Returns what the kernel counts for pinning this many bytes from the start of a page: whole pages. */
    public long inWholePages(long length) {
        return Math.ceilDiv(length, pageBytes) * pageBytes;
    }

    /** Returns what the kernel counts for pinning a range: the whole of every page that it touches. */
    public long inWholePages(long address, long length) {
        return inWholePages(Math.floorMod(address, pageBytes) + length);
    }

    /** Returns the slab that a live buffer's address lies in, or null if the memory is not ours. */
    public @Nullable Slab slabAt(long address) {
        return addresses.slabAt(address);
    }

    /** Returns the slab that a live buffer lies in, whatever slices and wrappers hide it, or null if it is not ours. */
    public @Nullable Slab slabOf(ByteBuf buffer) {
        return buffer.hasMemoryAddress() ? slabAt(buffer.memoryAddress()) : null;
    }

    /**
     * Returns the bytes of a live NIO view as a slice of the buffer of ours that holds them. Retaining that keeps the
     * memory, whatever becomes of the composites in between. Returns null if the view is small, or not of our memory.
     */
    public @Nullable ByteBuf findLargeBuffer(ByteBuffer view) {
        if (!view.isDirect() || view.remaining() < Slab.MIN_FINDABLE_BYTES) {
            return null;
        }
        long address = MemorySegment.ofBuffer(view).address();
        Slab slab = slabAt(address);
        Chunk chunk = slab == null ? null : slab.chunkAt(address);
        ChunkBuffer buffer = chunk == null ? null : chunk.buffer;
        if (buffer == null || buffer.refCnt() == 0) {
            return null;
        }
        long index = address - buffer.address;
        return index >= 0 && index + view.remaining() <= buffer.capacity()
                ? buffer.slice((int) index, view.remaining())
                : null;
    }

    /**
     * Creates a pool for a loop's receive and send buffers, whose slabs are registered as they are added.
     * {@link #allocate} never takes from it.
     */
    public Pool newDevicePool(int[] chunkSizes, ThreadAwareExecutor owner, Pool.Registrar registrar) {
        return new Pool(this, chunkSizes, owner, registrar);
    }

    /** Creates a lock-free pool from which {@link #allocate} serves the calling loop, until the loop disowns it. */
    public Pool newLoopPool(ThreadAwareExecutor owner) {
        Pool pool = newAllocatorPool(owner);
        loopPool.set(pool);
        return pool;
    }

    private Pool newAllocatorPool(@Nullable ThreadAwareExecutor owner) {
        // These slabs are not registered up front. Each domain registers one when it first sends from it.
        return new Pool(this, SizeClasses.sizes(), owner, (slab, claim) -> 0);
    }

    /**
     * Returns a pooled buffer, or null if it is too large or the allocator's share of the budget is used up. Any thread
     * may call this.
     */
    public @Nullable ByteBuf allocate(ByteBufAllocator allocator, int capacity, int maxCapacity) {
        Chunk chunk = takeChunk(capacity);
        return chunk == null ? null : chunk.open(this, allocator, capacity, maxCapacity);
    }

    @Nullable
    Chunk takeChunk(int size) {
        if (size > SizeClasses.LARGEST) {
            return null;
        }
        Pool pool = loopPool.getIfExists();
        if (pool != null && pool.isOwnedByCaller()) {
            return pool.take(SizeClasses.of(size), Claim.OPTIONAL);
        }
        Pool shared = sharedPools[(int) (Thread.currentThread().threadId() % SHARED_POOLS)];
        synchronized (shared) {
            return shared.take(SizeClasses.of(size), Claim.OPTIONAL);
        }
    }

    /** Returns the size at which slabs stop growing, so that one cannot take much of a low memlock limit. */
    long largestSlab() {
        return pinned.limit() / 32;
    }

    /** Charges the pooled budget and makes a slab. Returns null if the budget or the address space has no room. */
    @Nullable
    Slab map(Pool pool, int sizeClass, int chunkSize, long length, Claim claim) {
        if (!pooled.tryCharge(length, claim)) {
            return null;
        }
        Slab slab = addresses.map(pool, sizeClass, chunkSize, length);
        if (slab == null) {
            pooled.refund(length);
        }
        return slab;
    }

    void unmap(Slab slab) {
        addresses.unmap(slab);
        pooled.refund(slab.length());
    }
}
