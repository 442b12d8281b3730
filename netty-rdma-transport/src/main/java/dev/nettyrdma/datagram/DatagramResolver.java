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
 * Finds the route to each address that a port sends to. A query to the address's UDP port gives the peer's verbs name,
 * and a second query, over verbs, shows that it works. Peers are asked again while they are used, since one that has
 * restarted has a new name, and verbs would drop its datagrams in silence.
 */
final class DatagramResolver {
    static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(3);

    private static final System.Logger LOGGER = System.getLogger(DatagramResolver.class.getName());
    private static final long REFRESH_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int MAX_PEERS = 4096;

    private final DatagramPort port;
    private final DatagramPath udp;
    private final @Nullable DatagramPath verbs;
    private final boolean verbsOnly;
    private final byte[] name;
    private final LinkedHashMap<InetSocketAddress, DatagramPeer> peers = new LinkedHashMap<>(16, 0.75f, true);
    private final Map<Long, DatagramPeer> byNonce = new HashMap<>();
    private final Set<DatagramPeer> unresolved = new HashSet<>();
    private final LinkedHashSet<DatagramPeer> unasked = new LinkedHashSet<>();

    /** Each removes a verbs address once no send uses it, and tells whether it has. */
    private final List<BooleanSupplier> removals = new ArrayList<>();

    private final Queue<Runnable> helped = new ConcurrentLinkedQueue<>();
    private boolean closed;

    DatagramResolver(DatagramPort port, DatagramPath udp, @Nullable DatagramPath verbs, boolean verbsOnly)
            throws FabricException {
        this.port = port;
        this.udp = udp;
        this.verbs = verbs;
        this.verbsOnly = verbsOnly;
        name = verbs == null ? new byte[0] : verbs.endpoint.name();
    }

    /** Returns the peer at an address, and asks after it if that is due. */
    DatagramPeer find(InetSocketAddress address) throws IOException {
        long nowNanos = System.nanoTime();
        DatagramPeer peer = peers.get(address);
        if (peer == null) {
            if (peers.size() == MAX_PEERS) {
                forget(peers.firstEntry().getValue());
            }
            peer = new DatagramPeer(address, port.addressTowards(address), udp.peers.insert(port.inOwnFamily(address)));
            peers.put(address, peer);
            begin(peer, DatagramPeer.State.ASKING);
        } else if (peer.state == DatagramPeer.State.READY && nowNanos - peer.sinceNanos > PATIENCE_NANOS) {
            begin(peer, DatagramPeer.State.ASKING);
        } else if (nowNanos - peer.sinceNanos > REFRESH_NANOS && nowNanos - peer.lastQueryNanos > RETRY_NANOS) {
            query(peer);
        }
        return peer;
    }

    private void begin(DatagramPeer peer, DatagramPeer.State state) {
        byNonce.remove(peer.nonce, peer);
        peer.nonce = Secrets.next();
        byNonce.put(peer.nonce, peer);
        peer.state = state;
        peer.sinceNanos = System.nanoTime();
        unresolved.add(peer);
        port.engine.sweepWithin(RETRY_NANOS);
        query(peer);
    }

    private void query(DatagramPeer peer) {
        unasked.add(peer);
        askInTurn();
    }

    /** Sends the queries that there is room for, oldest first. */
    void askInTurn() {
        while (!unasked.isEmpty() && ask(unasked.getFirst())) {
            unasked.removeFirst();
        }
    }

    /** Returns false if there is no room for the query now. */
    private boolean ask(DatagramPeer peer) {
        boolean sent = true;
        peer.lastQueryNanos = System.nanoTime();
        ByteBuf query = DatagramAnswer.query(peer.nonce).encode();
        DatagramHeader header = new DatagramHeader(DatagramHeader.QUERY, peer.source, port.id, peer.id);
        try {
            if (peer.state != DatagramPeer.State.PROBING) {
                sent = udp.send(peer.udpAddress, header, query);
            } else if (verbs != null && peer.hasVerbsAddress()) {
                sent = verbs.send(peer.verbsAddress, header, query);
            }
        } catch (FabricException e) {
            LOGGER.log(Level.DEBUG, () -> "Cannot ask after " + peer.address + ": " + e.getMessage());
        }
        return sent;
    }

    /** The answer always goes over udp, where a send is over when its call returns. */
    void onQuery(DatagramHeader header, DatagramAnswer query, boolean overVerbs) {
        ByteBuf answer = new DatagramAnswer(query.nonce(), port.maxPayload(), overVerbs, name).encode();
        try {
            long asker = udp.peers.insert(port.inOwnFamily(header.sender()));
            try {
                // The asker goes by the nonce, so its own address will do for the sender's.
                udp.send(
                        asker,
                        new DatagramHeader(DatagramHeader.ANSWER, header.sender(), port.id, header.senderId()),
                        answer);
            } finally {
                udp.peers.remove(asker);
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
        } else if (peer.routed && peer.id == header.senderId()) {
            onResolved(peer);
        } else if (!peer.inserting) { // Or one peer could queue work ahead of all others. It is asked again.
            dropVerbsAddress(peer);
            peer.id = header.senderId();
            peer.routed = false;
            peer.maxPayload = answer.maxPayload();
            if (verbs != null && answer.name().length == name.length) {
                probe(peer, verbs, answer.name());
            } else {
                fallBack(peer, Counter.FALLBACKS_REFUSED, "the peer does not use verbs");
            }
        }
    }

    private void probe(DatagramPeer peer, DatagramPath path, byte[] peerName) {
        begin(peer, DatagramPeer.State.PROBING);
        long nonce = peer.nonce;
        peer.inserting = true;
        path.onVector(() -> {
            try {
                long address = path.peers.insert(peerName);
                finish(peer, () -> onInserted(nonce, address));
            } catch (FabricException e) {
                finish(peer, () -> {
                    if (byNonce.containsKey(nonce)) {
                        fallBack(peer, Counter.FALLBACKS_REFUSED, e.getMessage() + "; " + DeviceDiagnosis.GID_INDEX);
                    }
                });
            }
        });
    }

    /** For a helper thread. A loop that is shutting down runs no tasks, but it still calls {@link #collect}. */
    private void finish(DatagramPeer peer, Runnable rest) {
        helped.add(() -> {
            peer.inserting = false;
            rest.run();
        });
        port.engine.execute(this::collect);
    }

    void collect() {
        for (Runnable rest = helped.poll(); rest != null; rest = helped.poll()) {
            rest.run();
        }
    }

    private void onInserted(long nonce, long verbsAddress) {
        DatagramPeer peer = byNonce.get(nonce);
        if (peer == null || peer.state != DatagramPeer.State.PROBING) {
            remove(verbsAddress);
        } else {
            peer.verbsAddress = verbsAddress;
            query(peer);
        }
    }

    private void fallBack(DatagramPeer peer, Counter reason, String why) {
        dropVerbsAddress(peer);
        if (verbsOnly) {
            giveUp(peer, why);
            return;
        }
        if (verbs != null) {
            port.engine.counters().increment(reason);
            DatagramCatalog.reportFallback("Sending datagrams to", peer.address, new IOException(why));
        }
        onResolved(peer);
    }

    private void onResolved(DatagramPeer peer) {
        peer.state = DatagramPeer.State.READY;
        peer.routed = true;
        peer.sinceNanos = System.nanoTime();
        unresolved.remove(peer);
        unasked.remove(peer);
        port.outbox.onResolved(peer);
    }

    /** A datagram shows at once that its sender has restarted, so that the reply is not lost. */
    void onHeard(DatagramHeader header) {
        DatagramPeer peer = peers.get(header.sender());
        if (peer != null && peer.state != DatagramPeer.State.ASKING && peer.id != header.senderId()) {
            begin(peer, DatagramPeer.State.ASKING);
        }
    }

    /** Returns whether some peer still waits for an answer. */
    boolean tick(long nowNanos) {
        for (DatagramPeer peer : List.copyOf(unresolved)) {
            if (nowNanos - peer.sinceNanos < PATIENCE_NANOS) {
                query(peer);
            } else if (peer.state == DatagramPeer.State.PROBING) {
                fallBack(
                        peer,
                        Counter.FALLBACKS_TIMED_OUT,
                        "datagrams over verbs do not arrive; " + DeviceDiagnosis.GID_INDEX);
            } else {
                giveUp(peer, "no answer from its UDP port; check that an RdmaDatagramChannel is bound there");
            }
        }
        removals.removeIf(BooleanSupplier::getAsBoolean);
        return !unresolved.isEmpty();
    }

    private void giveUp(DatagramPeer peer, String why) {
        forget(peer);
        port.onUnreachable(peer.address, why);
    }

    private void forget(DatagramPeer peer) {
        peers.remove(peer.address);
        byNonce.remove(peer.nonce, peer);
        unresolved.remove(peer);
        unasked.remove(peer);
        udp.peers.remove(peer.udpAddress);
        dropVerbsAddress(peer);
        port.outbox.dropWaiting(peer);
    }

    private void dropVerbsAddress(DatagramPeer peer) {
        if (peer.hasVerbsAddress()) {
            remove(peer.verbsAddress);
            peer.verbsAddress = AddressVector.NONE;
        }
    }

    private void remove(long verbsAddress) {
        DatagramPath path = requireNonNull(verbs);
        BooleanSupplier unused = path.sendsSoFar();
        if (!closed) {
            removals.add(() -> {
                boolean due = unused.getAsBoolean();
                if (due) {
                    path.onVector(() -> path.peers.remove(verbsAddress));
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
        unasked.clear();
    }
}
