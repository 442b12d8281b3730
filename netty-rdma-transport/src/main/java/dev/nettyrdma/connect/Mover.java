package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.msg.MsgLink;
import dev.nettyrdma.path.MoveLog;
import dev.nettyrdma.path.PathChange;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Leg;
import dev.nettyrdma.stream.MoveReason;
import dev.nettyrdma.stream.Moves;
import java.io.IOException;
import java.net.SocketException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Finds further links for a stream that may {@linkplain Moves move}. The client's end decides and dials, and the server's
 * follows. It belongs to the connection's loop, unless a method says otherwise.
 */
public abstract sealed class Mover implements Moves.Owner permits ClientMover, ServerMover {
    /** How long a stream waits for another link if it has no liveness timeout. */
    private static final long DEFAULT_PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(60);

    final Connection connection;
    final Moves moves;
    private final MoveLog log = new MoveLog();

    /** The calls of {@link #whenSettled} that wait. */
    private final ArrayDeque<Runnable> waiting = new ArrayDeque<>(0);

    /** Whether the next dispatch of the connection is to call {@link #dispatch}. */
    boolean due;

    /** Why the last link that carried the stream broke, until another carries it. */
    @Nullable
    IOException loss;

    /** When that happened. */
    long lostNanos;

    Mover(Connection connection, boolean isClient) {
        this.connection = connection;
        moves = connection.stream().allowMoves(isClient, this);
    }

    /** Takes the next step. This runs between the application's calls, and so may move the stream. */
    abstract void advance(long nowNanos);

    /** Checks deadlines. It runs on every sweep, and so must cost an idle stream next to nothing. */
    abstract void tick(long nowNanos);

    /** Returns why the stream is not on the fabric, an empty string if it is, or null if this end has nothing to say. */
    public abstract @Nullable String whyNotOnFabric();

    final void dispatch() {
        due = false;
        if (connection.isEstablished() && !connection.stream().hasEnded()) {
            advance(System.nanoTime());
        }
        while (!waiting.isEmpty() && isSettled()) {
            waiting.remove().run();
        }
    }

    final void wake() {
        connection.onLinkChanged();
    }

    /** Tells whether the stream has ended, or is on a link that it will not leave unless this end agrees. */
    boolean isSettled() {
        return moves.isSteady() || connection.stream().hasEnded();
    }

    /** Runs an action that ties the stream to its link, now or when a move that is under way has ended. */
    public final void whenSettled(Runnable action) {
        if (waiting.isEmpty() && isSettled()) {
            action.run();
        } else {
            waiting.add(action);
        }
    }

    /** Any thread may list the moves. */
    public final MoveLog log() {
        return log;
    }

    /** Opens another link and posts its first receives. This takes over the endpoint, and closes it on failure. */
    final NewLink addLink(LoopDomain domain, Endpoint endpoint) throws IOException {
        PathLink added = new PathLink(
                connection,
                domain,
                endpoint,
                MsgLink::new,
                link -> moves.add(link, link.provider().geometry()));
        connection.links().add(added);
        Hello hello = added.leg.open();
        if (hello == null) {
            moves.drop(added.leg);
            throw domain.outOfMemory();
        }
        return new NewLink(added, (MsgLink) added.link, hello.with(Hello.MOVES));
    }

    /** A link that has yet to connect or accept, with the hello that announces its receives. */
    record NewLink(PathLink link, MsgLink endpoint, Hello hello) {}

    /** Records a lost link. One that breaks before it has carried the stream does not start the wait anew. */
    final void noteLoss(IOException cause) {
        if (loss == null) {
            loss = cause;
            lostNanos = System.nanoTime();
        }
    }

    /** Returns how long the stream may be without a link. */
    final long patienceNanos() {
        return connection.livenessNanos() == 0 ? DEFAULT_PATIENCE_NANOS : connection.livenessNanos();
    }

    /** Ends the stream with the cause of its loss, and what has come of that. */
    final void giveUp(String outcome) {
        String cause = loss != null ? loss.getMessage() : "Connection reset: the link fell silent";
        IOException failure = new SocketException(cause + " (" + outcome + ")");
        failure.initCause(loss);
        moves.giveUp(failure);
    }

    @Override
    public final boolean mayMove() {
        OneSidedAccess oneSided = connection.oneSided();
        return oneSided == null || !oneSided.isInUse();
    }

    /** Only a link on the fabric can fail while its peer lives. The end of a TCP connection is the peer's own. */
    @Override
    public boolean outlives(Leg leg) {
        return connection.links().of(leg).isOnFabric() || MoveTerms.onAnyLink;
    }

    @Override
    public void onResumed(Leg leg, MoveReason reason) {
        String provider = connection.provider().name();
        String device = connection.device();
        connection.onMoved(leg);
        log.add(new PathChange(
                Instant.now(), provider, device, connection.provider().name(), connection.device(), explain(reason)));
        connection
                .counters()
                .increment(
                        switch (reason) {
                            case BETTER_PATH -> Counter.MOVES_TO_BETTER_PATH;
                            case LINK_LOST -> Counter.MOVES_AFTER_LOSS;
                            case SILENCE -> Counter.MOVES_AFTER_SILENCE;
                        });
        loss = null;
    }

    final String explain(MoveReason reason) {
        return switch (reason) {
            case BETTER_PATH -> "a better path connected";
            case LINK_LOST ->
                loss == null || Diagnosis.isReset(loss)
                        ? "the link broke"
                        : "the link broke (" + loss.getMessage() + ")";
            case SILENCE -> "the link fell silent";
        };
    }

    @Override
    public void onEnded() {
        wake();
    }
}
