package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.ProviderSocket;
import dev.nettyrdma.fabric.Queue;
import dev.nettyrdma.fabric.WatchedSockets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Polices the sockets that a tcp listener has accepted and that have not yet made a request. Left alone, the provider
 * keeps a silent one for ever, blocks the loop on one that stops in mid-request, and leaks both when it closes.
 */
final class HandshakeLimiter {
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final WatchedSockets watched;
    private final int backlog;
    private final LinkedHashMap<ProviderSocket, Long> firstSeenNanos = new LinkedHashMap<>();

    HandshakeLimiter(Queue events, int backlog) {
        watched = new WatchedSockets(events);
        this.backlog = backlog;
        watched.list().forEach(ProviderSocket::limitBlocking);
    }

    /** Returns the sockets that the provider will forget when it closes. */
    List<ProviderSocket> close() {
        try (watched) {
            return unfinished();
        }
    }

    private List<ProviderSocket> unfinished() {
        return watched.list().stream().filter(socket -> !socket.isListening()).toList();
    }

    /** Ends those that have been silent too long and, past the backlog, the oldest that were here last time too. */
    void tick(long nowNanos) {
        List<ProviderSocket> sockets = unfinished();
        firstSeenNanos.keySet().retainAll(Set.copyOf(sockets));
        int excess = sockets.size() - backlog;
        for (var seen : firstSeenNanos.entrySet()) {
            if (excess-- > 0 || nowNanos - seen.getValue() >= PATIENCE_NANOS) {
                seen.getKey().shutDown();
            }
        }
        sockets.forEach(socket -> firstSeenNanos.putIfAbsent(socket, nowNanos));
    }
}
