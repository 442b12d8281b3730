package dev.nettyrdma.rma;

import dev.nettyrdma.loop.BlockingLoopCalls;
import dev.nettyrdma.msg.LoopDomain;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A range of native memory that peers may be given access to; the state behind {@code RdmaRegion}. Any thread may use
 * it. It can be exposed on many loops, and tracks its {@link Exposure} in each domain so that a revocation reaches them
 * all.
 */
public final class Region {

    final long address;
    final long length;
    final boolean readable;
    final boolean writable;
    final Notices notices;
    private final Map<LoopDomain, Exposure> exposures = new HashMap<>();
    private final CompletableFuture<@Nullable Void> revoked = new CompletableFuture<>();
    private boolean revoking;

    /**
     * Creates the event that the pipeline gets for a peer's write notice.
     *
     * <p>The implementation must also keep the region's memory reachable. Every exposure refers to it through the
     * region, which is what prevents the memory from being garbage collected while it is registered.
     */
    public interface Notices {
        Object event(long offset, int length, long value);
    }

    /**
     * What a peer needs in order to access a region.
     *
     * @param grant the grant's number, which is valid on one connection only
     * @param address what the peer adds its offsets to: the virtual address, or 0 if the provider addresses by offset
     * @param key the registration's remote key
     */
    public record Key(long grant, long address, long length, long key, boolean readable, boolean writable) {}

    public Region(long address, long length, boolean readable, boolean writable, Notices notices) {
        this.address = address;
        this.length = length;
        this.readable = readable;
        this.writable = writable;
        this.notices = notices;
    }

    synchronized @Nullable Exposure exposureIn(LoopDomain domain) {
        return exposures.get(domain);
    }

    /**
     * Records the region's exposure in a domain. Returns false if revocation has begun, or the domain has one already.
     */
    synchronized boolean add(LoopDomain domain, Exposure exposure) {
        return !revoking && exposures.putIfAbsent(domain, exposure) == null;
    }

    /** Forgets a domain's exposure, which has closed. Removing the last one completes a revocation in progress. */
    void remove(LoopDomain domain) {
        boolean last;
        synchronized (this) {
            last = exposures.remove(domain) != null && revoking && exposures.isEmpty();
        }
        if (last) {
            revoked.complete(null);
        }
    }

    /**
     * Starts to withdraw the region from every peer, for good. Any thread may call this.
     *
     * @param timeoutNanos how long a peer has to answer before its connection is reset
     * @return a future that completes once no peer can access the memory. Unless that is at once, it completes on a
     *     loop in the middle of a turn, so its dependents must not run application code directly
     */
    public CompletableFuture<@Nullable Void> revoke(long timeoutNanos) {
        long deadlineNanos = System.nanoTime() + timeoutNanos;
        List<Exposure> current = startRevoking();
        current.forEach(exposure -> exposure.revokeLater(deadlineNanos));
        return revoked;
    }

    /**
     * Resets the connections that have a key, and blocks until every registration is closed. This is for memory that is
     * about to be freed, when there is no time to ask the peers.
     */
    public void revokeNow() {
        startRevoking().forEach(Exposure::revokeNow);
        BlockingLoopCalls.await(revoked);
    }

    private List<Exposure> startRevoking() {
        List<Exposure> current;
        synchronized (this) {
            revoking = true;
            current = List.copyOf(exposures.values());
        }
        if (current.isEmpty()) {
            revoked.complete(null);
        }
        return current;
    }
}
