package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import dev.nettyrdma.memory.Budget.Claim;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.FastThreadLocal;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All the memory that devices may be given, and the two budgets that bound it. A process has one. */
public final class RegisteredMemory {
    public static final String CAP_PROPERTY = "dev.nettyrdma.maxRegisteredMemory";

    private static final long SMALLEST_DEFAULT_CAP = 256 << 20;
    private static final int SHARED_POOLS = 4;
    private static volatile @Nullable RegisteredMemory instance;

    private final Budget pooled;
    private final Budget pinned;
    private final AddressSpace addresses;
    private final FastThreadLocal<Pool> loopPool = new FastThreadLocal<>();
    private final Pool[] sharedPools;

    public RegisteredMemory(long cap, long lockLimit) {
        String raiseCap = "raise -D" + CAP_PROPERTY;
        pooled = new Budget(cap, raiseCap);
        pinned = lockLimit < cap
                ? new Budget(lockLimit, "raise the memlock limit (ulimit -l, LimitMEMLOCK=) or grant CAP_IPC_LOCK")
                : new Budget(cap, raiseCap);
        addresses = new AddressSpace(cap);
        sharedPools = Stream.generate(() -> newAllocatorPool(null))
                .limit(SHARED_POOLS)
                .toArray(Pool[]::new);
    }

    /** Returns the process's instance, or throws {@link IllegalArgumentException} if its cap is set to nonsense. */
    public static RegisteredMemory get() {
        RegisteredMemory memory = instance;
        return memory != null ? memory : create();
    }

    private static synchronized RegisteredMemory create() {
        RegisteredMemory memory = instance;
        if (memory == null) {
            long lockLimit = NativeMemory.isAccessible() ? NativeMemory.lockLimit() : 0;
            instance = memory = new RegisteredMemory(configuredCap(), lockLimit);
        }
        return memory;
    }

    /** Reads the cap. By default it equals the largest heap, as Netty's limit on direct memory does. */
    public static long configuredCap() {
        String cap = System.getProperty(CAP_PROPERTY);
        return cap != null
                ? ByteSize.parse(CAP_PROPERTY, cap)
                : Math.max(SMALLEST_DEFAULT_CAP, Runtime.getRuntime().maxMemory());
    }

    /** Counts every slab once. */
    public Budget pooled() {
        return pooled;
    }

    /** Counts what the kernel pins: a slab once for each domain that registers it, and the devices' queues. */
    public Budget pinned() {
        return pinned;
    }

    /** Returns the slab that a live buffer's address lies in, or null if the memory is not ours. */
    public @Nullable Slab slabAt(long address) {
        return addresses.slabAt(address);
    }

    /** Returns the slab that a live buffer lies in, whatever slices and wrappers hide it, or null if it is not ours. */
    public @Nullable Slab slabOf(ByteBuf buffer) {
        return buffer.hasMemoryAddress() ? slabAt(buffer.memoryAddress()) : null;
    }

    /** Returns a pool of a loop's own slots and send buffers, out of the reach of {@link #allocate}. */
    public Pool newDevicePool(int[] chunkSizes, ThreadAwareExecutor owner, Pool.Registrar registrar) {
        return new Pool(this, chunkSizes, owner, registrar);
    }

    /** Has {@link #allocate} serve the calling loop from a pool of its own, until the loop disowns it. */
    public Pool newLoopPool(ThreadAwareExecutor owner) {
        Pool pool = newAllocatorPool(owner);
        loopPool.set(pool);
        return pool;
    }

    private Pool newAllocatorPool(@Nullable ThreadAwareExecutor owner) {
        // A domain registers these slabs when it first sends from them.
        return new Pool(this, SizeClasses.sizes(), owner, (slab, claim) -> 0);
    }

    /** Returns a pooled buffer, or null if it is too large or the allocator's share is spent. For any thread. */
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

    /** Under a tight limit, one slab must not take what many connections need. */
    long largestSlab() {
        return pinned.limit() / 32;
    }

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
