package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.path.AddressOffer;
import dev.nettyrdma.path.Ends;
import dev.nettyrdma.path.FabricPath;
import dev.nettyrdma.path.PathChooser;
import dev.nettyrdma.path.PathHealth;
import dev.nettyrdma.path.Rescue;
import dev.nettyrdma.path.SilenceWatch;
import dev.nettyrdma.path.Tickets;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.stream.Leg;
import dev.nettyrdma.stream.MoveReason;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The client's end of a movable stream. While the link works, it dials the paths that its {@link PathChooser} finds better. When
 * the link breaks or falls silent, it dials those that a {@link Rescue} names. It makes one dial at a time, and goes on using a
 * link that is only silent until another has connected.
 */
public final class ClientMover extends Mover {
    private static final System.Logger LOGGER = System.getLogger(ClientMover.class.getName());
    private static final PathHealth HEALTH = PathHealth.OF_PROCESS;

    /** A connection that ends sooner than this never pays for a queue pair. */
    private static final long FIRST_MOVE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** How long a dial may take. The server waits twice as long for a client whose link has disconnected. */
    static final long DIAL_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** How often a standby sends a frame, so that whatever translates its address does not forget it. */
    private static final long KEEP_STANDBY_NANOS = TimeUnit.SECONDS.toNanos(20);

    final MoveTerms.OfClient terms;
    final Tickets tickets;
    final PathChooser chooser;
    final Dialler dialler = new Dialler(this);
    private final LoopPaths loopPaths;
    private final PathLink first;

    /** The provider for a join at the dialled address, or null unless both ends list it. */
    private final @Nullable MsgProvider tcp;

    /** Whether the dialled address is not the server's own, so that another dial of it might reach another server. */
    private boolean translated;

    /** Whether it is none of the server's adapters', so that starting on tcp was no fallback. */
    private boolean isOrdinaryAddress;

    private boolean reportedStuck;

    /** The link that the stream is on or is moving to. */
    private PathLink target;

    /** That link's path, while it is counted as being on the fabric. */
    private @Nullable Ends onFabric;

    private @Nullable SilenceWatch watch;
    private @Nullable Trouble trouble;

    /** Work that needs a dial of its own, and waits for an offer and for the present dial to end. */
    private @Nullable Runnable errand;

    private @Nullable Future<?> lookTimer;
    private long standbyKeptNanos = System.nanoTime();
    private volatile @Nullable String whyNotOnFabric;

    /** Why the stream must leave its link, and the search for another. It lasts until a link carries the stream. */
    private static final class Trouble {
        final Rescue rescue;
        MoveReason reason;

        /** The paths that have let the stream down. They are blamed only once the peer has proved to be alive. */
        final Set<Ends> failed = new HashSet<>();

        /** Whether the stream has gone to a link, and waits for the server's answer there. */
        boolean awaitsAnswer;

        Trouble(Rescue rescue, MoveReason reason) {
            this.rescue = rescue;
            this.reason = reason;
        }
    }

    ClientMover(Connection connection, MoveTerms.OfClient terms, Tickets tickets, boolean serverTakesTcp) {
        super(connection, true);
        this.terms = terms;
        this.tickets = tickets;
        tcp = serverTakesTcp ? terms.tcp() : null;
        loopPaths = LoopPaths.retain(connection.engine());
        long nowNanos = System.nanoTime();
        chooser = new PathChooser(
                HEALTH, terms.settings().devices(), loopPaths.processors, terms.bound(), nowNanos + FIRST_MOVE_NANOS);
        first = connection.links().current();
        target = first;
        aimAt(first);
        if (onFabric != null) {
            HEALTH.onWorks(onFabric, nowNanos);
            if (!terms.mapped()) {
                chooser.settleOn(onFabric);
            }
        }
    }

    /** Starts to count and watch a link in place of the one before. */
    private void aimAt(PathLink link) {
        leaveFabric();
        target = link;
        onFabric = link.isOnFabric() ? link.ends() : null;
        watch = new SilenceWatch(
                link.leg,
                onFabric != null
                        ? loopPaths.enter(requireNonNull(link.link.device()), onFabric)
                        : new SilenceWatch.Pulse(System.nanoTime()));
    }

    private void leaveFabric() {
        if (onFabric != null) {
            loopPaths.leave(requireNonNull(target.link.device()), onFabric);
            onFabric = null;
        }
    }

    @Override
    public void onOffer(byte[] message) throws ProtocolException {
        AddressOffer offer = AddressOffer.decode(message);
        Ends ends = first.ends();
        if (!chooser.hasOffer() && !first.isOnFabric() && ends != null) {
            translated = !offer.reached().equals(terms.dialled());
            isOrdinaryAddress = !offer.has(ends.remote());
            if (!isOrdinaryAddress) {
                chooser.settleOn(ends);
            } else if (!offer.entrances().isEmpty()) {
                RecentFailures.rememberOrdinary(Adapters.PROVIDER, terms.dialled());
            }
        }
        chooser.onOffer(offer);
        wake();
    }

    @Override
    void tick(long nowNanos) {
        // TCP has its own way with silence, but a move to it can go unanswered.
        if (watch != null && (onFabric != null || !moves.isLive())) {
            if (watch.isSilent(nowNanos, connection.livenessNanos() > 0)) {
                onTrouble(MoveReason.SILENCE, nowNanos);
            } else if (moves.isLive()) {
                endTrouble();
            }
        }
        if (translated && first != target && nowNanos - standbyKeptNanos > KEEP_STANDBY_NANOS) {
            standbyKeptNanos = nowNanos;
            first.leg.beat();
        }
        if (trouble != null || (!chooser.isAtHome(onFabric) && chooser.nanosUntilLook(nowNanos) <= 0)) {
            wake();
        }
    }

    @Override
    public void onLost(IOException cause, boolean byPeer) {
        noteLoss(cause);
        onTrouble(MoveReason.LINK_LOST, System.nanoTime()).reason = MoveReason.LINK_LOST;
        watch = null;
        leaveFabric();
        wake();
    }

    private Trouble onTrouble(MoveReason reason, long nowNanos) {
        Trouble current = trouble;
        if (current == null) {
            dialler.cancel();
            current = new Trouble(new Rescue(onFabric, nowNanos), reason);
            trouble = current;
        }
        current.awaitsAnswer = false;
        // A link that only waits for credit may have a paused peer and a sound path.
        if (onFabric != null && (target.leg.isClosed() || target.leg.isSending())) {
            current.failed.add(onFabric);
        }
        return current;
    }

    private void endTrouble() {
        if (trouble != null) {
            trouble = null;
            dialler.cancel();
        }
    }

    @Override
    void advance(long nowNanos) {
        if (moves.isLive() && watch != null && watch.hasProgressed()) {
            endTrouble();
        }
        if (!moves.isPossible()) {
            dialler.cancel();
            return;
        }
        dialler.finishIfDone();
        if (trouble != null) {
            rescue(trouble, nowNanos);
        } else if (dialler.isIdle() && chooser.hasOffer()) {
            improve(nowNanos);
        }
    }

    /** Dials the next path that may work, or gives the stream up. */
    private void rescue(Trouble current, long nowNanos) {
        Rescue rescue = current.rescue;
        boolean hasNoLink = moves.current().isClosed();
        boolean isBetweenDials = dialler.isIdle() && !current.awaitsAnswer;
        if (isBetweenDials && rescue.showsPeerGone(hasNoLink)) {
            giveUp("its server is gone: " + rescue.describe());
            return;
        }
        if (first.isOnFabric() && !chooser.hasEntrances()) {
            // The link has failed before the offer could come. The listener that it came from takes joins too.
            InetSocketAddress listener = requireNonNull(first.remote());
            chooser.onOffer(new AddressOffer(listener, List.of(listener)));
        }
        if (hasNoLink && nowNanos - lostNanos > patienceNanos()) {
            giveUp("no other path worked in " + TimeUnit.NANOSECONDS.toMillis(patienceNanos()) + " ms: "
                    + rescue.describe());
            return;
        }
        if (isBetweenDials && rescue.isRoundDue(nowNanos)) {
            rescue.startRound(chooser.ranked(), HEALTH::isSuspect, tcp != null || translated);
        }
        while (dialler.isIdle() && !current.awaitsAnswer && rescue.hasNext(nowNanos)) {
            FabricPath path = rescue.next();
            PathLink open = path == null ? connection.links().overTcp() : null;
            if (open != null && open != target) {
                moveTo(open);
            } else if (open == null && (path != null || (tcp != null && !translated))) {
                dialler.start(
                        path, null, DIAL_NANOS, (joined, failure) -> onRescueDialled(current, path, joined, failure));
            }
        }
    }

    private void onRescueDialled(
            Trouble current, @Nullable FabricPath path, @Nullable PathLink joined, @Nullable IOException failure) {
        if (joined != null) {
            moveTo(joined);
            return;
        }

        boolean denied = failure instanceof Diagnosis.Refusal refusal && !refusal.leavesHope();
        current.rescue.onFailed(path, String.valueOf(requireNonNull(failure).getMessage()), denied);
    }

    /** Dials a better path, if the stream is away from home and one is worth a try. */
    private void improve(long nowNanos) {
        Runnable waiting = errand;
        if (waiting != null) {
            errand = null;
            waiting.run();
            return;
        }
        if (chooser.isAtHome(onFabric) || moves.isFinal() || !moves.isLive()) {
            return;
        }
        if (chooser.nanosUntilLook(nowNanos) <= 0) {
            FabricPath path = chooser.look(onFabric, nowNanos);
            whyNotOnFabric = onFabric != null ? "" : chooser.whyNoPath();
            if (path != null) {
                // A slow host gets more time on a second try, since nobody is waiting for this.
                long limit = HEALTH.isSuspect(path.ends()) ? 2 * DIAL_NANOS : DIAL_NANOS;
                dialler.start(
                        path,
                        onFabric != null ? target : null,
                        limit,
                        (joined, failure) -> onBetterDialled(path, joined, failure));
                return;
            }
            if (onFabric == null && target == first && !reportedStuck && chooser.isStuck()) {
                reportedStuck = true;
                if (isOrdinaryAddress) {
                    connection.counters().increment(Counter.FALLBACKS_REFUSED);
                }
                FallbackLog.report(
                        "Staying connected to",
                        terms.dialled(),
                        connection.provider(),
                        Map.of(Adapters.PROVIDER, new ConnectException(whyNotOnFabric)));
            }
        }
        // The sweeps see to the longer waits.
        long wait = chooser.nanosUntilLook(nowNanos);
        if (wait < Engine.SWEEP_NANOS / 2 && (lookTimer == null || lookTimer.isDone())) {
            lookTimer = schedule(this::wake, wait);
        }
    }

    private void onBetterDialled(FabricPath path, @Nullable PathLink joined, @Nullable IOException failure) {
        long nowNanos = System.nanoTime();
        if (joined != null) {
            moveTo(joined);
        } else if (failure instanceof Diagnosis.Refusal) {
            HEALTH.onAbandoned(path.ends(), nowNanos);
            chooser.onRefused(path, String.valueOf(failure.getMessage()), nowNanos);
        } else {
            HEALTH.onDialFailed(
                    path.ends(), String.valueOf(requireNonNull(failure).getMessage()), nowNanos);
        }
    }

    /** Starts the move to a link that has connected. */
    void moveTo(PathLink link) {
        moves.start(link.leg, trouble != null ? trouble.reason : MoveReason.BETTER_PATH, translated);
        aimAt(link);
        if (trouble != null) {
            trouble.awaitsAnswer = true;
        }
        connection.onStreamChanged();
    }

    /** Has work that needs a dial run when no other is under way. It replaces any that is waiting. */
    void whenIdle(Runnable work) {
        errand = work;
        wake();
    }

    /** Schedules a task on the loop. Returns null if that is shutting down, and so is about to close the connection. */
    @Nullable
    Future<?> schedule(Runnable task, long nanos) {
        try {
            return terms.timers().schedule(task, nanos, TimeUnit.NANOSECONDS);
        } catch (RejectedExecutionException e) {
            return null;
        }
    }

    @Override
    public void onResumed(Leg leg, MoveReason reason) {
        long nowNanos = System.nanoTime();
        if (trouble != null) {
            trouble.failed.stream()
                    .filter(ends -> !ends.equals(onFabric))
                    .forEach(ends -> blame(ends, explain(reason), nowNanos));
        }
        endTrouble();
        if (onFabric != null) {
            HEALTH.onWorks(onFabric, nowNanos);
        }
        chooser.onMoved(onFabric, nowNanos);
        whyNotOnFabric = onFabric != null ? "" : explain(reason);
        super.onResumed(leg, reason);
    }

    private static void blame(Ends ends, String why, long nowNanos) {
        if (HEALTH.onLost(ends, why, nowNanos)) {
            LOGGER.log(
                    Level.WARNING,
                    "The RDMA path from " + ends + " has failed: " + why
                            + ". Its connections go on over other paths, and return when it works again;"
                            + " check the adapters and the fabric");
        }
    }

    @Override
    public @Nullable String whyNotOnFabric() {
        return whyNotOnFabric;
    }

    @Override
    public void onEnded() {
        trouble = null;
        dialler.cancel();
        if (onFabric != null && connection.links().current() != target) {
            HEALTH.onAbandoned(onFabric, System.nanoTime()); // Other streams may be waiting to hear how this move went.
        }
        leaveFabric();
        loopPaths.release();
        if (lookTimer != null) {
            lookTimer.cancel(false);
        }
        super.onEnded();
    }
}
