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
 * <p>Expose a region only to peers that you trust: the device checks its key, not who presents it.
 */
public final class RdmaRegion {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration MAX_TIMEOUT = Duration.ofDays(365);
    private static final int PAGE_BYTES = 4096;

    private final MemorySegment segment;
    private final Access access;
    private final Region region;
    private final Arenas.Watcher guard;

    /** What peers may do. */
    public enum Access {
        /** Read only. */
        READ,
        /** Write only. */
        WRITE,
        /** Both. */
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

    /** Returns a region of fresh, zeroed memory. Like a direct buffer, it is freed once nothing uses or refers to it. */
    public static RdmaRegion allocate(long length, Access access) {
        checkLength(length);
        return new RdmaRegion(Arena.ofAuto().allocate(length, PAGE_BYTES), access);
    }

    /**
     * Returns a region over the caller's own native memory, which may be a mapped file. Its arena must not be confined.
     * Close it only after {@link #revoke()} has completed. If it is closed earlier, that call first resets the channels
     * that have the region.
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

    /** Returns the memory. */
    public MemorySegment segment() {
        return segment;
    }

    /** Returns the size in bytes. */
    public long length() {
        return segment.byteSize();
    }

    /** Returns what peers may do. */
    public Access access() {
        return access;
    }

    /** Revokes the region, giving peers 60 seconds. */
    public Future<Void> revoke() {
        return revoke(DEFAULT_TIMEOUT);
    }

    /**
     * Takes the region from every peer, for good. They finish the operations that they have begun, and the channel of one
     * that has not said so within the timeout is reset. The future never fails; once it has completed, the memory is the
     * caller's alone.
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
