package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.AddressVector;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.provider.DeviceDiagnosis;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the path to each address that a port sends to, and answers other ports' queries. It belongs to the port's
 * loop.
 *
 * <p>A query to the address's UDP port gives the peer's verbs name, and a second query, over verbs, tests that the name
 * can be reached. If either end has no verbs path, or the test fails, the peer is sent to over udp, unless the port is
 * restricted to verbs.
 *
 * <p>A peer is queried again for as long as it is in use. If it restarts it has a new verbs name, and datagrams to the
 * old one would be lost without any error.
 */
final class DatagramResolver {
    /** How often an unanswered query is repeated. */
    static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    /** How long a query or a probe may go unanswered, and how long a resolved peer's last answer stays valid. */
    static final long ANSWER_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private static final System.Logger LOGGER = System.getLogger(DatagramResolver.class.getName());

    /** The age of a peer's last answer from which a send also queries it again, without waiting for the result. */
    private static final long REFRESH_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int MAX_PEERS = 4096;

    private final DatagramPort port;
    private final UdpPaths udp;
    private final @Nullable DatagramPath verbs;
    private final boolean verbsOnly;
    private final byte[] ownVerbsName;

    /** The known peers, least recently used first, which is the order in which they are evicted. */
    private final LinkedHashMap<InetSocketAddress, DatagramPeer> peers = new LinkedHashMap<>(16, 0.75f, true);

    private final Map<Long, DatagramPeer> byNonce = new HashMap<>();
    private final Set<DatagramPeer> unresolved = new HashSet<>();

    /** The peers whose query is waiting for room on its path, oldest first. */
    private final LinkedHashSet<DatagramPeer> pendingQueries = new LinkedHashSet<>();

    /**
     * The pending removals from the verbs address vector. Each tick runs them, and one returns true once the sends that
     * could use its address have completed and it has started the removal.
     */
    private final List<BooleanSupplier> removals = new ArrayList<>();

    /** What helper threads have left for the loop to do after an insertion in the address vector. */
    private final Queue<Runnable> helperResults = new ConcurrentLinkedQueue<>();

    private boolean closed;

    DatagramResolver(DatagramPort port, UdpPaths udp, @Nullable DatagramPath verbs, boolean verbsOnly)
            throws FabricException {
        this.port = port;
        this.udp = udp;
        this.verbs = verbs;
        this.verbsOnly = verbsOnly;
        ownVerbsName = verbs == null ? new byte[0] : verbs.endpoint.name();
    }

    /**
     * Returns the state of the peer at an address, starting to resolve it if it is new or its last answer has expired.
     * A peer whose answer is merely due for a refresh is queried, but stays usable.
     */
    DatagramPeer find(InetSocketAddress address) throws IOException {
        long nowNanos = System.nanoTime();
        DatagramPeer peer = peers.get(address);
        if (peer == null) {
            if (peers.size() == MAX_PEERS) {
                forget(peers.firstEntry().getValue());
            }
            peer = new DatagramPeer(address, port.addressTowards(address), udp.routeTo(address));
            peers.put(address, peer);
            begin(peer, DatagramPeer.State.QUERYING);
        } else if (peer.state == DatagramPeer.State.READY && nowNanos - peer.sinceNanos > ANSWER_TIMEOUT_NANOS) {
            begin(peer, DatagramPeer.State.QUERYING);
        } else if (nowNanos - peer.sinceNanos > REFRESH_NANOS && nowNanos - peer.lastQueryNanos > RETRY_NANOS) {
            query(peer);
        }
        return peer;
    }

    /** Starts querying or probing. The nonce changes, so that late answers to earlier queries are ignored. */
    private void begin(DatagramPeer peer, DatagramPeer.State state) {
        byNonce.remove(peer.nonce, peer);
        peer.nonce = Secrets.next();
        byNonce.put(peer.nonce, peer);
        peer.state = state;
        peer.sinceNanos = System.nanoTime();
        unresolved.add(peer);
        port.engine().sweepWithin(RETRY_NANOS);
        query(peer);
    }

    private void query(DatagramPeer peer) {
        pendingQueries.add(peer);
        sendPendingQueries();
    }

    /** Sends the queries that there is room for, oldest first. */
    void sendPendingQueries() {
        while (!pendingQueries.isEmpty() && sendQuery(pendingQueries.getFirst())) {
            pendingQueries.removeFirst();
        }
    }

    /**
     * Sends a query, over verbs if the peer is being probed. Returns false if the path has no room. A query that fails,
     * or whose verbs address is not inserted yet, counts as sent, since it will be repeated.
     */
    private boolean sendQuery(DatagramPeer peer) {
        boolean sent = true;
        peer.lastQueryNanos = System.nanoTime();
        ByteBuf query = DatagramAnswer.query(peer.nonce).encode();
        DatagramHeader header = new DatagramHeader(DatagramHeader.QUERY, peer.source, port.id, peer.id);
        try {
            if (peer.state != DatagramPeer.State.PROBING) {
                sent = peer.udp.path().send(peer.udp.address(), header, query);
            } else if (verbs != null && peer.hasVerbsAddress()) {
                sent = verbs.send(peer.verbsAddress, header, query);
            }
        } catch (FabricException e) {
            LOGGER.log(Level.DEBUG, () -> "Cannot ask after " + peer.address + ": " + e.getMessage());
        }
        return sent;
    }

    /**
     * Answers a query. The answer always goes over udp, where a send is complete when its call returns, so the querying
     * port's address can be removed from the address vector at once and no state is kept for it.
     */
    void onQuery(DatagramHeader header, DatagramAnswer query, boolean overVerbs) {
        ByteBuf answer = new DatagramAnswer(query.nonce(), port.maxPayload(), overVerbs, ownVerbsName).encode();
        try {
            UdpPaths.Route asker = udp.routeTo(header.sender());
            try {
                // The querying port matches the answer by its nonce and ignores the sender's address, so the header
                // just repeats the address from the query.
                asker.path()
                        .send(
                                asker.address(),
                                new DatagramHeader(DatagramHeader.ANSWER, header.sender(), port.id, header.senderId()),
                                answer);
            } finally {
                asker.remove();
            }
        } catch (IOException e) {
            LOGGER.log(Level.DEBUG, () -> "Cannot answer " + header.sender() + ": " + e.getMessage());
        }
    }

    void onAnswer(DatagramHeader header, DatagramAnswer answer) {
        DatagramPeer peer = byNonce.get(answer.nonce());
        if (peer == null) {
            return;
        }
        if (peer.state == DatagramPeer.State.PROBING) {
            if (answer.overVerbs()) {
                onResolved(peer);
            }
        } else if (peer.pathChosen && peer.id == header.senderId()) {
            onResolved(peer);
        } else if (!peer.inserting) {
            // The peer is new or has restarted. Its answers are ignored while an insertion for it is running, or it
            // could queue any amount of helper work ahead of other peers. The query is repeated, so nothing is lost.
            dropVerbsAddress(peer);
            peer.id = header.senderId();
            peer.pathChosen = false;
            peer.maxPayload = answer.maxPayload();
            if (verbs != null && answer.name().length == ownVerbsName.length) {
                probe(peer, verbs, answer.name());
            } else {
                fallBack(peer, Counter.FALLBACKS_REFUSED, "the peer does not use verbs");
            }
        }
    }

    /** Has a helper thread insert the peer's verbs name. {@link #onInserted} then sends the query over verbs. */
    private void probe(DatagramPeer peer, DatagramPath path, byte[] peerName) {
        begin(peer, DatagramPeer.State.PROBING);
        long nonce = peer.nonce;
        peer.inserting = true;
        path.updateAddressVector(() -> {
            try {
                long address = path.peers.insert(peerName);
                continueOnLoop(peer, () -> onInserted(nonce, address));
            } catch (FabricException e) {
                continueOnLoop(peer, () -> {
                    // The probe may have timed out meanwhile, which was a fallback already.
                    if (byNonce.containsKey(nonce) && peer.state == DatagramPeer.State.PROBING) {
                        fallBack(peer, Counter.FALLBACKS_REFUSED, e.getMessage() + "; " + DeviceDiagnosis.GID_INDEX);
                    }
                });
            }
        });
    }

    /**
     * Passes the result of an insertion from a helper thread to the loop. It goes through a queue because a loop that
     * is shutting down runs no tasks, and a port that is between loops loses them, but both call {@link #applyHelperResults}.
     */
    private void continueOnLoop(DatagramPeer peer, Runnable continuation) {
        helperResults.add(() -> {
            peer.inserting = false;
            continuation.run();
        });
        port.execute(this::applyHelperResults);
    }

    void applyHelperResults() {
        for (Runnable continuation = helperResults.poll(); continuation != null; continuation = helperResults.poll()) {
            continuation.run();
        }
    }

    /**
     * Sends the probe, or removes the address again if the peer has timed out, restarted or been forgotten meanwhile.
     */
    private void onInserted(long nonce, long verbsAddress) {
        DatagramPeer peer = byNonce.get(nonce);
        if (peer == null || peer.state != DatagramPeer.State.PROBING) {
            removeWhenUnused(verbsAddress);
        } else {
            peer.verbsAddress = verbsAddress;
            query(peer);
        }
    }

    /** Uses udp for a peer that cannot be reached over verbs, or reports it unreachable if the port requires verbs. */
    private void fallBack(DatagramPeer peer, Counter reason, String why) {
        dropVerbsAddress(peer);
        if (verbsOnly) {
            failUnreachable(peer, why);
            return;
        }
        if (verbs != null) {
            port.count(reason);
            DatagramCatalog.reportFallback("Sending datagrams to", peer.address, new IOException(why));
        }
        onResolved(peer);
    }

    private void onResolved(DatagramPeer peer) {
        peer.state = DatagramPeer.State.READY;
        peer.pathChosen = true;
        peer.sinceNanos = System.nanoTime();
        unresolved.remove(peer);
        pendingQueries.remove(peer);
        port.outbox.onResolved(peer);
    }

    /**
     * Resolves a peer again if its data carries a new id, which means that it has restarted. Waiting for the next
     * refresh would send the reply to the old verbs name, and lose it.
     */
    void checkForRestart(DatagramHeader header) {
        DatagramPeer peer = peers.get(header.sender());
        if (peer != null && peer.state != DatagramPeer.State.QUERYING && peer.id != header.senderId()) {
            begin(peer, DatagramPeer.State.QUERYING);
        }
    }

    /** Repeats or times out the unanswered queries. Returns true if any peer is still unresolved. */
    boolean tick(long nowNanos) {
        for (DatagramPeer peer : List.copyOf(unresolved)) {
            if (nowNanos - peer.sinceNanos < ANSWER_TIMEOUT_NANOS) {
                query(peer);
            } else if (peer.state == DatagramPeer.State.PROBING) {
                fallBack(
                        peer,
                        Counter.FALLBACKS_TIMED_OUT,
                        "datagrams over verbs do not arrive; " + DeviceDiagnosis.GID_INDEX);
            } else {
                failUnreachable(peer, "no answer from its UDP port; check that an RdmaDatagramChannel is bound there");
            }
        }
        removals.removeIf(BooleanSupplier::getAsBoolean);
        return !unresolved.isEmpty();
    }

    private void failUnreachable(DatagramPeer peer, String why) {
        forget(peer);
        port.onUnreachable(peer.address, why);
    }

    private void forget(DatagramPeer peer) {
        peers.remove(peer.address);
        byNonce.remove(peer.nonce, peer);
        unresolved.remove(peer);
        pendingQueries.remove(peer);
        peer.udp.remove();
        dropVerbsAddress(peer);
        port.outbox.dropWaiting(peer);
    }

    private void dropVerbsAddress(DatagramPeer peer) {
        if (peer.hasVerbsAddress()) {
            removeWhenUnused(peer.verbsAddress);
            peer.verbsAddress = AddressVector.NONE;
        }
    }

    /** Schedules the removal of a verbs address, which must wait until no send in flight can be using it. */
    private void removeWhenUnused(long verbsAddress) {
        DatagramPath path = requireNonNull(verbs);
        BooleanSupplier unused = path.sendsSoFar();
        if (!closed) {
            removals.add(() -> {
                boolean due = unused.getAsBoolean();
                if (due) {
                    path.updateAddressVector(() -> path.peers.remove(verbsAddress));
                }
                return due;
            });
        }
    }

    void close() {
        closed = true;
        peers.values().forEach(port.outbox::dropWaiting);
        peers.clear();
        byNonce.clear();
        unresolved.clear();
        pendingQueries.clear();
    }
}
