package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.ProviderSocket;
import dev.nettyrdma.fabric.Queue;
import dev.nettyrdma.fabric.WatchedSockets;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Follows the sockets that a listener of the tcp provider has accepted, but on which no connection request has arrived
 * yet. It limits their number and their lifetime, and reports those that end without a request. It runs on the
 * listener's loop.
 *
 * <p>libfabric does not show these sockets to its user, and mishandles them: it keeps a silent one for ever, blocks the
 * loop on one that stops in the middle of its request, leaks both when the listener closes, and closes that of a stock
 * client without a word. It accepts a socket in one read of the event queue and receives from it in a later one, so a look
 * after each read sees them all.
 */
final class HandshakeLimiter {
    private static final long REQUEST_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** A look costs more with each socket. Above this many, looks are spaced out, and so can miss a brief client. */
    private static final int MANY_SOCKETS = 128;

    /** How many times as long as a costly look took, the next one waits. */
    private static final int REST_FACTOR = 4;

    private final Listener listener;
    private final WatchedSockets watched;
    private final int backlog;

    /** What the provider watches for its own sake: the listening socket and its signals. */
    private final Set<ProviderSocket> permanent;

    /** The accepted sockets that the provider watched at the last look, oldest first. */
    private final LinkedHashMap<ProviderSocket, Handshake> handshakes = new LinkedHashMap<>();

    /** The clients whose sockets have been seen, and from which no request has been read. */
    private final Set<InetSocketAddress> withoutRequest = new HashSet<>();

    /** The clients whose sockets are no longer watched. Each was turned away, unless its request is in the queue. */
    private final Set<InetSocketAddress> departed = new HashSet<>();

    private long nextLookNanos = System.nanoTime();

    private static final class Handshake {
        final @Nullable InetSocketAddress client;
        final long firstSeenNanos = System.nanoTime();
        boolean seenByTick;
        boolean ending;

        Handshake(@Nullable InetSocketAddress client) {
            this.client = client;
        }
    }

    /** Starts to follow the sockets of a queue that has not been read yet. */
    HandshakeLimiter(Listener listener, Queue events, int backlog) {
        this.listener = listener;
        watched = new WatchedSockets(events);
        this.backlog = backlog;
        permanent = watched.list();
        // Accepted sockets inherit the listening socket's receive timeout, so half a request cannot block the loop.
        permanent.stream().filter(ProviderSocket::isListening).forEach(ProviderSocket::setShortReceiveTimeout);
    }

    void onRequest(@Nullable InetSocketAddress client) {
        withoutRequest.remove(client);
    }

    /**
     * Takes note of a read of the event queue, and returns true if it is known to have changed the sockets.
     *
     * @param empty whether the queue is known to hold no event
     */
    boolean afterRead(boolean empty) {
        boolean changed = System.nanoTime() - nextLookNanos >= 0 && look();
        if (empty && !departed.isEmpty()) {
            departed.stream().filter(withoutRequest::remove).forEach(listener::onTurnedAway);
            departed.clear();
        }
        return changed;
    }

    /** Tells whether sockets have gone of which only a read of the queue can show why. */
    boolean awaitsRead() {
        return !departed.isEmpty();
    }

    /** Lists the sockets now, and returns true if any has come or gone since the last look. */
    boolean look() {
        long startNanos = System.nanoTime();
        Set<ProviderSocket> sockets = watched.list();
        int before = handshakes.size();
        handshakes.forEach((socket, handshake) -> {
            if (handshake.client != null && !sockets.contains(socket)) {
                departed.add(handshake.client);
            }
        });
        boolean lost = handshakes.keySet().retainAll(sockets);
        for (ProviderSocket socket : sockets) {
            if (!permanent.contains(socket) && !handshakes.containsKey(socket)) {
                InetSocketAddress client = socket.remoteAddress();
                handshakes.put(socket, new Handshake(client));
                if (client != null) {
                    withoutRequest.add(client);
                }
            }
        }
        long endNanos = System.nanoTime();
        nextLookNanos = endNanos + (sockets.size() > MANY_SOCKETS ? REST_FACTOR * (endNanos - startNanos) : 0);
        return lost || handshakes.size() != before;
    }

    /**
     * Shuts down the sockets that have waited too long for a request and, if there are more than the backlog, the
     * oldest of the rest. A socket is spared by its first tick, since its request may be about to arrive.
     */
    void tick(long nowNanos) {
        look();
        int excess = handshakes.size() - backlog;
        for (var entry : handshakes.entrySet()) {
            Handshake handshake = entry.getValue();
            boolean due = excess-- > 0 || nowNanos - handshake.firstSeenNanos >= REQUEST_TIMEOUT_NANOS;
            if (due && handshake.seenByTick && !handshake.ending) {
                handshake.ending = true;
                ProviderSocket socket = entry.getKey();
                listener.addChore(() -> shutDown(socket, handshake));
            }
            handshake.seenByTick = true;
        }
    }

    /** Shuts a socket down, unless its request has been read since that was decided. */
    private void shutDown(ProviderSocket socket, Handshake handshake) {
        if (handshake.client == null ? handshakes.containsKey(socket) : withoutRequest.contains(handshake.client)) {
            socket.shutDown();
        }
    }

    /**
     * Stops watching, and returns the sockets that the provider will leak. The caller must close them after it has
     * closed the listening endpoint.
     */
    List<ProviderSocket> close() {
        try (watched) {
            return watched.list().stream()
                    .filter(socket -> !permanent.contains(socket))
                    .toList();
        }
    }
}
