package dev.nettyrdma;

import dev.nettyrdma.memory.Arenas;
import dev.nettyrdma.rma.Region;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.GlobalEventExecutor;
import io.netty.util.concurrent.Promise;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/**
 * Memory that peers may read or write without this end's handlers taking part. {@link RdmaChannel#expose} gives one
 * channel's peer the use of it, and one region can serve channels on every loop.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "region"}
 *
 * <p>Expose a region only to peers that you trust, because the device checks its key and not who presents it.
 *
 * <p>Any thread may call a region's methods.
 */
public final class RdmaRegion {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration MAX_TIMEOUT = Duration.ofDays(365);
    private static final int PAGE_BYTES = 4096;

    private final MemorySegment segment;
    private final Access access;
    private final Region region;

    /** Revokes the region if its arena is closed first. The watch is weak, so this field keeps it alive. */
    private final Arenas.Watcher guard;

    /** What peers may do with a region. */
    public enum Access {
        /** Peers may only read. */
        READ,
        /**
         * Peers may only write. This does not keep the contents secret on verbs, where libfabric also grants atomic
         * operations, with which a peer that bypasses this library can read.
         */
        WRITE,
        /** Peers may read and write. */
        READ_WRITE;

        boolean allowsRead() {
            return this != WRITE;
        }

        boolean allowsWrite() {
            return this != READ;
        }
    }

    private RdmaRegion(MemorySegment segment, Access access) {
        this.segment = segment;
        this.access = access;
        region = new Region(
                segment.address(),
                segment.byteSize(),
                access.allowsRead(),
                access.allowsWrite(),
                (offset, length, notice) -> new RdmaWriteEvent(this, offset, length, notice));
        guard = region::revokeNow;
    }

    /**
     * Makes a region of fresh, zeroed memory. Like a direct buffer, it is freed once nothing uses it or refers to it.
     *
     * @param length the size in bytes
     * @param access what peers may do
     * @return the region, which is not yet exposed to any peer
     * @throws IllegalArgumentException if the length is less than 1
     */
    public static RdmaRegion allocate(long length, Access access) {
        checkLength(length);
        return new RdmaRegion(Arena.ofAuto().allocate(length, PAGE_BYTES), access);
    }

    /**
     * Makes a region over the caller's own native memory, which may be a mapped file. Close the memory's arena only
     * after {@link #revoke()} has completed. If it is closed earlier, that call first resets the channels that have the
     * region.
     *
     * @param segment the memory
     * @param access what peers may do
     * @return the region, which is not yet exposed to any peer
     * @throws IllegalArgumentException if the segment is empty, is on the heap or belongs to a confined arena, or if it
     *     is read-only and peers are to write
     */
    public static RdmaRegion wrap(MemorySegment segment, Access access) {
        checkLength(segment.byteSize());
        if (!segment.isNative()) {
            throw new IllegalArgumentException("a region cannot be on the heap; allocate the segment from an Arena");
        }
        if (!segment.isAccessibleBy(new Thread())) {
            throw new IllegalArgumentException(
                    "a confined arena frees its memory without warning; use Arena.ofShared()");
        }
        if (segment.isReadOnly() && access.allowsWrite()) {
            throw new IllegalArgumentException("the segment is read-only, so its access must be READ");
        }
        RdmaRegion wrapped = new RdmaRegion(segment, access);
        Arenas.watch(segment, wrapped.guard);
        return wrapped;
    }

    private static void checkLength(long length) {
        if (length < 1) {
            throw new IllegalArgumentException("a region needs a length of 1 or more, not " + length);
        }
    }

    /** {@return the region's memory, for this end's own reads and writes} */
    public MemorySegment segment() {
        return segment;
    }

    /** {@return the size in bytes} */
    public long length() {
        return segment.byteSize();
    }

    /** {@return what peers may do} */
    public Access access() {
        return access;
    }

    /**
     * Takes the region from every peer, as {@link #revoke(Duration)} does, and gives them 60 seconds.
     *
     * @return a future that completes when the memory is the caller's alone
     */
    public Future<Void> revoke() {
        return revoke(DEFAULT_TIMEOUT);
    }

    /**
     * Takes the region from every peer, for good. They finish the operations that they have begun, and their others
     * fail.
     *
     * @param timeout how long a peer has to say that it has finished, after which its channel is reset
     * @return a future that completes when the memory is the caller's alone. It never fails, and its listeners run on
     *     Netty's {@link GlobalEventExecutor}
     * @throws IllegalArgumentException if the timeout is negative or longer than a year
     */
    public Future<Void> revoke(Duration timeout) {
        if (timeout.isNegative() || timeout.compareTo(MAX_TIMEOUT) > 0) {
            throw new IllegalArgumentException("timeout: " + timeout + " is not between 0 and a year");
        }
        Promise<Void> promise = GlobalEventExecutor.INSTANCE.newPromise();
        promise.setUncancellable();
        region.revoke(timeout.toNanos()).thenRun(() -> promise.setSuccess(null));
        return promise;
    }

    Region region() {
        return region;
    }

    @Override
    public String toString() {
        return "RdmaRegion(" + length() + " bytes, " + access + ")";
    }
}
