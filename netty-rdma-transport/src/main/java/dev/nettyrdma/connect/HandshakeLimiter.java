package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.ProviderSocket;
import dev.nettyrdma.fabric.Queue;
import dev.nettyrdma.fabric.WatchedSockets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Limits the number and the lifetime of the sockets that a listener of the tcp provider has accepted, but on which no
 * connection request has arrived yet. It runs on the listener's loop.
 *
 * <p>libfabric does not show these sockets to its user, and mishandles them: it keeps a silent one for ever, blocks the
 * loop on one that stops in the middle of its request, and leaks both when the listener closes.
 */
final class HandshakeLimiter {
    private static final long REQUEST_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final WatchedSockets watched;
    private final int backlog;
    private final LinkedHashMap<ProviderSocket, Long> firstSeenNanos = new LinkedHashMap<>();

    HandshakeLimiter(Queue events, int backlog) {
        watched = new WatchedSockets(events);
        this.backlog = backlog;
        // Accepted sockets inherit the listening socket's receive timeout, so half a request cannot block the loop.
        watched.list().forEach(ProviderSocket::setShortReceiveTimeout);
    }

    /**
     * Stops watching, and returns the sockets that the provider will leak. The caller must close them after it has
     * closed the listening endpoint.
     */
    List<ProviderSocket> close() {
        try (watched) {
            return unfinished();
        }
    }

    private List<ProviderSocket> unfinished() {
        return watched.list().stream().filter(socket -> !socket.isListening()).toList();
    }

    /**
     * Shuts down the sockets that have waited too long for a request and, if there are more than the backlog, the
     * oldest of the rest. A socket that is seen for the first time is spared, since its request may be about to arrive.
     */
    void tick(long nowNanos) {
        List<ProviderSocket> sockets = unfinished();
        firstSeenNanos.keySet().retainAll(Set.copyOf(sockets));
        int excess = sockets.size() - backlog;
        for (var seen : firstSeenNanos.entrySet()) {
            if (excess-- > 0 || nowNanos - seen.getValue() >= REQUEST_TIMEOUT_NANOS) {
                seen.getKey().shutDown();
            }
        }
        sockets.forEach(socket -> firstSeenNanos.putIfAbsent(socket, nowNanos));
    }
}
