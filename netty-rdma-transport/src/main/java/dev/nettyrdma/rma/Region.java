package dev.nettyrdma.rma;

import dev.nettyrdma.loop.BlockingLoopCalls;
import dev.nettyrdma.msg.LoopDomain;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Memory that peers may be given keys to. It spans loops: each domain that exposes it has an {@link Exposure}. */
public final class Region {

    final long address;
    final long length;
    final boolean readable;
    final boolean writable;
    final Notices notices;
    private final Map<LoopDomain, Exposure> exposures = new HashMap<>();
    private final CompletableFuture<@Nullable Void> revoked = new CompletableFuture<>();
    private boolean revoking;

    /** Makes the reader's event for a write. It keeps the memory reachable, and an exposure keeps it. */
    public interface Notices {
        Object event(long offset, int length, long value);
    }

    /** What a peer needs to reach a region. The grant is valid on one connection. */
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

    /** Records the region's first use in a domain. Returns false if the region is being revoked, and may not be used. */
    synchronized boolean add(LoopDomain domain, Exposure exposure) {
        return !revoking && exposures.putIfAbsent(domain, exposure) == null;
    }

    void remove(LoopDomain domain) {
        boolean last;
        synchronized (this) {
            last = exposures.remove(domain) != null && revoking && exposures.isEmpty();
        }
        if (last) {
            revoked.complete(null);
        }
    }

    /** For any thread. Completes on a loop, in the middle of a turn, once no peer can touch the memory. */
    public CompletableFuture<@Nullable Void> revoke(long timeoutNanos) {
        long deadlineNanos = System.nanoTime() + timeoutNanos;
        List<Exposure> current = startRevoking();
        current.forEach(exposure -> exposure.revokeLater(deadlineNanos));
        return revoked;
    }

    /** Resets the connections that have a key, and waits until that is done: the memory is about to be freed. */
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
