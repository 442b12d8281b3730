package dev.nettyrdma.link;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Counters;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one event loop does with libfabric. All of it runs on that loop's thread.
 *
 * <p>A turn has three steps. <em>Reaping</em> reads the queues and changes state but runs no application code, so a
 * handler may reap in the middle of a write. <em>Dispatching</em> tells the owners of whatever changed. <em>Ending the
 * turn</em> sends the merged writes, and the credits that no reply carried.
 */
public final class Engine {
    static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final System.Logger LOGGER = System.getLogger(Engine.class.getName());

    /** What the engine needs from its loop. */
    public interface Host {
        /** Has the callback run while the descriptor is readable. */
        Watch watch(int fileDescriptor, Runnable onReadable) throws IOException;

        /** While the engine is in use, the loop must keep running even if it has no channel. */
        void setInUse(boolean inUse);
    }

    /** A descriptor that the loop watches. */
    public interface Watch {
        /** Far cheaper than watching anew, for which the kernel walks every socket behind a descriptor of tcp's. */
        void setMuted(boolean muted);

        void cancel();
    }

    final List<Poller> activeCompletionQueues = new ArrayList<>();
    final List<Poller> activeEventQueues = new ArrayList<>();

    private final ThreadAwareExecutor executor;
    private final Host host;
    private final Counters counters;
    private final List<LoopDomain> domains = new ArrayList<>();
    private final List<Participant> participants = new ArrayList<>();
    private final ArrayDeque<Participant> ready = new ArrayDeque<>();
    private final ArrayDeque<Participant> dirty = new ArrayDeque<>();
    private final ArrayDeque<LoopDomain> withBrokenLinks = new ArrayDeque<>();
    private final RdmEndpoints rdmEndpoints = new RdmEndpoints(this);
    private final Runnable endTurnTask = this::endTurnAfterTasks;

    private @Nullable Pool allocatorPool;
    private boolean inTurn;
    private boolean endTurnQueued;
    private boolean closed;
    private long lastReapNanos;
    private long nextSweepNanos;
    private long lastTrimNanos;

    public Engine(ThreadAwareExecutor executor, Host host, Counters counters) {
        this.executor = executor;
        this.host = host;
        this.counters = counters;
    }

    /** Takes one turn, and returns the number of completions and events. */
    public int turn(long nowNanos) {
        lastReapNanos = nowNanos;
        inTurn = true;
        try {
            endTurn();
            rdmEndpoints.wakeIfDue(nowNanos);
            int work = poll(activeCompletionQueues);
            dispatch();
            if (!activeEventQueues.isEmpty()) {
                work += poll(activeEventQueues);
                arm(activeEventQueues);
                dispatch();
            }
            if (isInUse() && nowNanos - nextSweepNanos >= 0) {
                sweep(System.nanoTime()); // A handler may have taken long.
                dispatch();
            }
            return work;
        } finally {
            inTurn = false;
        }
    }

    private static int poll(List<Poller> queues) {
        int work = 0;
        for (int i = 0; i < queues.size(); i++) {
            work += queues.get(i).poll();
        }
        return work;
    }

    private void dispatch() {
        settleBrokenLinks();
        // Whoever becomes ready meanwhile waits for the next turn, so that tasks and timers get theirs.
        for (int left = ready.size(); left > 0 && !ready.isEmpty(); left--) {
            Participant participant = ready.remove();
            participant.ready = false;
            try {
                participant.dispatch();
            } catch (RuntimeException | Error e) {
                LOGGER.log(Level.ERROR, "Closing a connection after an unexpected exception", e);
                participant.terminate();
            }
        }
        endTurn();
    }

    private void endTurn() {
        for (Participant participant = dirty.poll(); participant != null; participant = dirty.poll()) {
            participant.dirty = false;
            participant.endTurn();
        }
    }

    private void endTurnAfterTasks() {
        endTurnQueued = false;
        endTurn();
    }

    private void settleBrokenLinks() {
        for (LoopDomain domain = withBrokenLinks.poll(); domain != null; domain = withBrokenLinks.poll()) {
            domain.settleBrokenLinks();
        }
    }

    /** Reaps one domain out of turn, if the loop has been away from its queues for longer than this. */
    void reapIfAwayFor(long nanos, LoopDomain domain) {
        long nowNanos = System.nanoTime();
        if (nowNanos - lastReapNanos > nanos) {
            lastReapNanos = nowNanos;
            domain.drain();
            settleBrokenLinks();
        }
    }

    /** Tells whether a turn would have something to do even if no queue had anything new. */
    public boolean hasBacklog() {
        return !ready.isEmpty() || !dirty.isEmpty() || !withBrokenLinks.isEmpty() || !activeEventQueues.isEmpty();
    }

    /** Tells whether some completion queue is being polled, so that spinning could find something. */
    public boolean isPolling() {
        return !activeCompletionQueues.isEmpty();
    }

    /** Arms every queue. The loop may sleep if this returns true, provided that it calls nothing else first. */
    public boolean prepareToSleep() {
        if (hasBacklog()) {
            return false;
        }
        arm(activeCompletionQueues);
        return !isPolling() && !hasBacklog();
    }

    private static void arm(List<Poller> queues) {
        for (int i = queues.size() - 1; i >= 0; i--) {
            if (queues.get(i).arm()) {
                queues.remove(i);
            }
        }
    }

    /** Stops polling the completion queues that have had nothing since the last call. */
    public void armIdleQueues() {
        for (int i = activeCompletionQueues.size() - 1; i >= 0; i--) {
            if (activeCompletionQueues.get(i).armIfIdle()) {
                activeCompletionQueues.remove(i);
            }
        }
    }

    /** Has the next turn read every queue, for a loop that no longer watches their descriptors. */
    public void activateAll() {
        domains.forEach(LoopDomain::activate);
        participants.forEach(Participant::activate);
        rdmEndpoints.activate();
    }

    private void sweep(long nowNanos) {
        for (int i = 0; i < domains.size(); i++) {
            domains.get(i).drain();
        }
        rdmEndpoints.drain();
        settleBrokenLinks();
        long interval = SWEEP_NANOS;
        // A tick can remove any number of participants.
        for (int i = participants.size() - 1; i >= 0; i = Math.min(i, participants.size()) - 1) {
            interval = Math.min(interval, participants.get(i).tick(nowNanos));
        }
        nextSweepNanos = nowNanos + interval;
        if (nowNanos - lastTrimNanos >= SWEEP_NANOS) {
            lastTrimNanos = nowNanos;
            trim();
        }
    }

    private void trim() {
        if (allocatorPool != null) {
            allocatorPool.trim();
        }
        domains.removeIf(LoopDomain::trim);
        rdmEndpoints.trim();
        if (participants.isEmpty() && domains.isEmpty() && rdmEndpoints.isEmpty()) {
            leaveUse();
        }
    }

    /** Tells whether the engine holds anything. If so it needs a turn by {@link #nextTurnNanos}. */
    public boolean isInUse() {
        return allocatorPool != null;
    }

    public long nextTurnNanos() {
        return rdmEndpoints.wakeBy(nextSweepNanos);
    }

    public boolean hasParticipants() {
        return !participants.isEmpty();
    }

    private void enterUse() throws IOException {
        if (closed) {
            throw new IOException("the event loop has shut down");
        }
        if (allocatorPool == null) {
            allocatorPool = RegisteredMemory.get().newLoopPool(executor);
            lastTrimNanos = System.nanoTime();
            nextSweepNanos = lastTrimNanos + SWEEP_NANOS;
            host.setInUse(true);
        }
    }

    private void leaveUse() {
        if (allocatorPool != null) {
            allocatorPool.disown();
            allocatorPool = null;
            host.setInUse(false);
        }
    }

    /** Starts to close whatever no channel has closed. Turns until {@link #hasParticipants} is false finish that. */
    public void shutDown(long deadlineNanos) {
        List.copyOf(participants).forEach(participant -> participant.shutDown(deadlineNanos));
    }

    /** Ends whatever is left, and closes every domain. */
    public void close() {
        closed = true;
        List.copyOf(participants).forEach(Participant::terminate);
        dispatchAll();
        rdmEndpoints.close();
        domains.forEach(LoopDomain::close);
        domains.clear();
        dispatchAll();
        leaveUse();
    }

    private void dispatchAll() {
        while (!ready.isEmpty()) {
            dispatch();
        }
    }

    /** Returns this loop's domain for the device that the info names, opening it on first use. */
    LoopDomain domain(Provider provider, Info info) throws IOException {
        enterUse();
        String name = provider == Provider.TCP ? "" : info.domainName(); // Any tcp domain serves any interface.
        for (LoopDomain domain : domains) {
            if (domain.serves(provider, name)) {
                return domain;
            }
        }
        LoopDomain domain = LoopDomain.open(this, provider, name, info);
        domains.add(domain);
        return domain;
    }

    void add(Participant participant) throws IOException {
        enterUse();
        addAgain(participant);
    }

    /** For what belongs to an open domain, which keeps the engine in use. */
    void addAgain(Participant participant) {
        participant.position = participants.size();
        participants.add(participant);
    }

    void remove(Participant participant) {
        if (participant.position >= 0) {
            Participant last = participants.removeLast();
            if (last != participant) {
                participants.set(participant.position, last);
                last.position = participant.position;
            }
            participant.position = -1;
        }
    }

    void markReady(Participant participant) {
        if (!participant.ready) {
            participant.ready = true;
            ready.add(participant);
        }
    }

    void markDirty(Participant participant) {
        if (!participant.dirty) {
            participant.dirty = true;
            dirty.add(participant);
        }
    }

    /** Outside a turn, the next may be a second away. This ends the turn after the tasks that are queued now. */
    void endTurnSoon() {
        if (!inTurn && !endTurnQueued) {
            endTurnQueued = execute(endTurnTask);
        }
    }

    void markHasBrokenLinks(LoopDomain domain) {
        withBrokenLinks.add(domain);
    }

    void sweepWithin(long nanos) {
        long deadline = System.nanoTime() + nanos;
        if (deadline - nextSweepNanos < 0) {
            nextSweepNanos = deadline;
        }
    }

    /** Queues a task on the loop, from any thread. Returns false if the loop has ended. */
    boolean execute(Runnable task) {
        try {
            executor.execute(task);
            return true;
        } catch (RejectedExecutionException e) {
            return false;
        }
    }

    ThreadAwareExecutor executor() {
        return executor;
    }

    RdmEndpoints rdmEndpoints() {
        return rdmEndpoints;
    }

    Host host() {
        return host;
    }

    public Counters counters() {
        return counters;
    }
}
