package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.path.AddressOffer;
import dev.nettyrdma.path.Tickets;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Leg;
import dev.nettyrdma.stream.MoveReason;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The server's end of a movable stream. It offers its addresses, accepts the client's joins, and decides how long to wait for
 * one when the link is gone.
 */
final class ServerMover extends Mover {
    /**
     * How long a stream waits for its client after a disconnect. That is all that the server sees both of a client that has died
     * and of one that has lost its device, and the second dials again at once.
     */
    private static final long GRACE_NANOS = 2 * ClientMover.DIAL_NANOS;

    /** How long a link that has joined may stay unused. */
    private static final long CANDIDATE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** The process's movable streams, by id, since a join can arrive at a listener on any loop. */
    private static final Map<Long, ServerMover> BY_ID = new ConcurrentHashMap<>();

    private final MoveTerms.OfServer terms;
    private final InetSocketAddress reached;
    private final Tickets tickets = new Tickets();

    // A join that a listener has passed on. The lock of this object guards these two.
    private @Nullable Join arrived;
    private boolean ended;

    private @Nullable JoinEntrance entrance;
    private @Nullable List<InetSocketAddress> offered;

    /** The link that joined last, until the stream moves to it. */
    private @Nullable PathLink candidate;

    private long candidateNanos;

    // When a link last went or came, and whether the last that went was disconnected by the peer.

    private long lastSignNanos;
    private boolean lostByPeer;

    private record Join(ConnectRequest request, Tickets.Ticket ticket) {}

    ServerMover(Connection connection, MoveTerms.OfServer terms, InetSocketAddress reached) {
        super(connection, false);
        this.terms = terms;
        this.reached = reached;
        BY_ID.put(tickets.streamId(), this);
    }

    /** Returns the private data with which to accept the stream's first link. */
    byte[] announce(Hello answer) {
        return answer.with(Hello.MOVES | (terms.tcpListener() != null ? Hello.TCP_JOINS : 0))
                .encodeWith(tickets.encode());
    }

    /**
     * Passes a join to its stream, which then settles the request. Returns false, with nothing changed, if its ticket is no
     * good. Any thread may call this.
     */
    static boolean admit(ConnectRequest request, byte[] data) {
        ServerMover mover = BY_ID.get(Tickets.streamIdIn(data));
        return mover != null && mover.receive(request, data);
    }

    /** A client dials once at a time, so a later join replaces one that is waiting. */
    private boolean receive(ConnectRequest request, byte[] data) {
        Join replaced;
        synchronized (this) {
            Tickets.Ticket ticket =
                    ended || !request.isWithin(terms) ? null : tickets.redeem(data, request.fabricAddress());
            if (ticket == null) {
                return false;
            }
            replaced = arrived;
            arrived = new Join(request, ticket);
        }
        if (replaced != null) {
            replaced.request.reject(Rejection.NOT_ACCEPTED);
        } else {
            Engine engine = connection.engine();
            // A loop that refuses the task is ending, and rejects the request as it ends this stream.
            engine.execute(() -> engine.pacer().run(this::acceptJoin));
        }
        return true;
    }

    private synchronized @Nullable Join takeJoin() {
        Join join = arrived;
        arrived = null;
        return join;
    }

    private void acceptJoin() {
        Join join = takeJoin();
        if (join == null) {
            return;
        }
        if (!moves.isPossible()) {
            join.request.reject(mayMove() ? Rejection.NOT_ACCEPTED : Rejection.CANNOT_MOVE);
            return;
        }
        dropCandidate();
        lastSignNanos = System.nanoTime();
        try {
            candidateNanos = lastSignNanos;
            join.request.acceptJoin(this, join.ticket, link -> candidate = link);
        } catch (IOException e) {
            dropCandidate();
            connection.counters().increment(Counter.FAILED_JOINS);
        }
        wake();
    }

    private void dropCandidate() {
        if (candidate != null) {
            moves.drop(candidate.leg);
            candidate = null;
        }
    }

    /** By accepting a join, this end has agreed to a move. */
    @Override
    boolean isSettled() {
        return super.isSettled() && candidate == null;
    }

    /** A client that is moving away from tcp may hang up there before this end has followed. */
    @Override
    public boolean outlives(Leg leg) {
        return super.outlives(leg) || candidate != null;
    }

    @Override
    void advance(long nowNanos) {
        if (candidate != null && (candidate.leg.isClosed() || nowNanos - candidateNanos > CANDIDATE_NANOS)) {
            dropCandidate();
        }
        if (entrance == null) {
            entrance = JoinEntrance.retain(connection.engine(), terms);
        }
        if (!entrance.addresses().equals(offered)) {
            offered = entrance.addresses();
            moves.offer(new AddressOffer(reached, offered).encode());
        }
        if (moves.current().isClosed()) {
            checkPatience(entrance, nowNanos);
        }
    }

    /** The wait is longer while other streams of this loop are coming back, since a client rescues thousands only in turn. */
    private void checkPatience(JoinEntrance open, long nowNanos) {
        long quietNanos = Math.min(nowNanos - lastSignNanos, open.nanosSinceRescue(nowNanos));
        if (nowNanos - lostNanos > patienceNanos()) {
            giveUp("its client did not come back on another path in " + TimeUnit.NANOSECONDS.toMillis(patienceNanos())
                    + " ms");
        } else if (lostByPeer && quietNanos > GRACE_NANOS) {
            giveUp("it did not come back on another path");
        }
    }

    @Override
    void tick(long nowNanos) {
        if (candidate != null
                || loss != null
                || (entrance != null && !entrance.addresses().equals(offered))) {
            wake();
        }
    }

    @Override
    public void onLost(IOException cause, boolean byPeer) {
        lastSignNanos = System.nanoTime();
        lostByPeer = byPeer;
        noteLoss(cause);
        wake();
    }

    @Override
    public void onResumed(Leg leg, MoveReason reason) {
        candidate = candidate != null && candidate.leg == leg ? null : candidate;
        offered = null; // The last offer may have been lost with the link.
        if (entrance != null && reason != MoveReason.BETTER_PATH) {
            entrance.onRescue(System.nanoTime());
        }
        super.onResumed(leg, reason);
    }

    @Override
    public @Nullable String whyNotOnFabric() {
        return connection.provider().usesVerbsDevice()
                ? ""
                : "the client decides when to move, and its status says why it has not";
    }

    @Override
    public void onEnded() {
        BY_ID.remove(tickets.streamId(), this);
        synchronized (this) {
            ended = true;
        }
        Join join = takeJoin();
        if (join != null) {
            join.request.reject(Rejection.TICKET);
        }
        candidate = null;
        if (entrance != null) {
            entrance.release();
        }
        super.onEnded();
    }
}
