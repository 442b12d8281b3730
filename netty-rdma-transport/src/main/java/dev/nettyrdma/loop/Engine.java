package dev.nettyrdma.loop;

import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Drives everything that one event loop does with libfabric. Unless a method says otherwise, it runs on that loop's
 * thread. The engine knows its clients only as {@link Poller}s to read, {@link Participant}s to call and {@link
 * LoopResource}s to trim and close.
 *
 * <p>A <em>turn</em> has three steps:
 *
 * <ol>
 *   <li><em>Polling</em> reads the queues. It changes state but runs no application code, so it is safe even in the
 *       middle of a handler's write.
 *   <li><em>Dispatching</em> calls the participants whose state has changed, and through them the application.
 *   <li><em>Ending the turn</em> sends the writes that were merged meanwhile, and the credits that no reply carried.
 * </ol>
 *
 * <p>At least once a second a turn also <em>sweeps</em>: it lets every participant check its deadlines, and gives idle
 * memory and resources back.
 */
public final class Engine {
    /** The longest time between two sweeps. */
    public static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final System.Logger LOGGER = System.getLogger(Engine.class.getName());

    /** What the engine needs from its event loop. */
    public interface Host {
        /** Starts to watch a descriptor. The callback runs on the loop for as long as the descriptor is readable. */
        Watch watch(int fileDescriptor, Runnable onReadable) throws IOException;

        /** Says whether the engine holds anything. While it does, the loop must keep running even without a channel. */
        void setInUse(boolean inUse);
    }

    /** A descriptor that the loop watches. */
    public interface Watch {
        /**
         * Stops or resumes the callbacks. This is far cheaper than cancelling and watching anew, for which the kernel
         * walks every socket behind a descriptor of the {@code tcp} provider.
         */
        void setMuted(boolean muted);

        void cancel();
    }

    private final ThreadAwareExecutor executor;
    private final Host host;
    private final Counters counters;
    private final ActiveQueues completionQueues = new ActiveQueues();
    private final ActiveQueues eventQueues = new ActiveQueues();
    private final RecheckTimer recheckTimer = new RecheckTimer();
    private final Pacer pacer = new Pacer();
    private final TaskWrites taskWrites = new TaskWrites();
    private final List<LoopResource> resources = new ArrayList<>();
    private final List<Participant> participants = new ArrayList<>();

    /** Actions that were deferred because they must not run while a queue is being read. */
    private final ArrayDeque<Runnable> afterPolling = new ArrayDeque<>();

    private final ArrayDeque<Participant> toDispatch = new ArrayDeque<>();
    private final ArrayDeque<Participant> toEndTurn = new ArrayDeque<>();
    private final Runnable endTurnTask = this::endTurnAfterTasks;

    /** The pool that serves the allocator on this loop. It exists exactly while the engine is in use. */
    private @Nullable Pool allocatorPool;

    private boolean inTurn;
    private boolean endTurnQueued;
    private boolean closed;
    private long lastPollNanos;
    private long nextSweepNanos;
    private long lastTrimNanos;

    public Engine(ThreadAwareExecutor executor, Host host, Counters counters) {
        this.executor = executor;
        this.host = host;
        this.counters = counters;
    }

    /** Takes one turn, and returns the number of completions and events that it read, or 0 if none of them mattered. */
    public int turn(long nowNanos) {
        lastPollNanos = nowNanos;
        inTurn = true;
        try {
            pacer.startTurn();
            endTurn();
            recheckTimer.activateIfDue(nowNanos);
            int completions = completionQueues.poll();
            // Completions that nobody awaits, such as those of copied sends, are no reason to stay awake.
            int work = toDispatch.isEmpty() && afterPolling.isEmpty() ? 0 : completions;
            dispatch();
            if (!eventQueues.isEmpty()) {
                // Connection events are rare, so these queues are armed again at once and never spun on.
                work += eventQueues.poll();
                eventQueues.arm();
                dispatch();
            }
            if (isInUse() && nowNanos - nextSweepNanos >= 0) {
                sweep(System.nanoTime()); // The clock is read again because a handler may have taken long.
                dispatch();
            }
            return work;
        } finally {
            inTurn = false;
        }
    }

    private void dispatch() {
        runAfterPolling();
        // Only the requests that are already queued are served. Later ones wait for the next round, so that a busy
        // participant cannot starve the loop's tasks and timers.
        for (int left = toDispatch.size(); left > 0 && !toDispatch.isEmpty(); left--) {
            Participant participant = toDispatch.remove();
            participant.dispatchQueued = false;
            try {
                participant.dispatch();
            } catch (RuntimeException | Error e) {
                fail(participant, e);
            }
        }
        endTurn();
    }

    private void endTurn() {
        for (Participant participant = toEndTurn.poll(); participant != null; participant = toEndTurn.poll()) {
            participant.endTurnQueued = false;
            try {
                participant.endTurn();
            } catch (RuntimeException | Error e) {
                fail(participant, e);
            }
        }
    }

    /** Ends a participant whose callback has thrown, so that the others still get their turn. */
    private static void fail(Participant participant, Throwable cause) {
        LOGGER.log(Level.ERROR, "Closing a connection after an unexpected exception", cause);
        participant.fail(cause);
    }

    private void endTurnAfterTasks() {
        endTurnQueued = taskWrites.keepMerging(System.nanoTime()) && execute(endTurnTask);
        if (!endTurnQueued) {
            endTurn();
        }
    }

    private void runAfterPolling() {
        for (Runnable action = afterPolling.poll(); action != null; action = afterPolling.poll()) {
            action.run();
        }
    }

    /**
     * Reads one resource's queues now, if a handler or a task has kept the loop from polling for more than
     * {@code staleNanos}. Nothing is dispatched, so this is safe in the middle of a write.
     */
    public void drainIfStale(LoopResource resource, long staleNanos) {
        long nowNanos = System.nanoTime();
        if (nowNanos - lastPollNanos > staleNanos) {
            lastPollNanos = nowNanos;
            resource.drainQueues();
            runAfterPolling();
        }
    }

    /** Tells whether a turn would have something to do even if no completion had arrived. */
    boolean hasPendingWork() {
        return !toDispatch.isEmpty()
                || !toEndTurn.isEmpty()
                || !afterPolling.isEmpty()
                || !eventQueues.isEmpty()
                || pacer.hasWaiting();
    }

    /** Tells whether some completion queue is active, so that spinning could find something. */
    boolean isPolling() {
        return !completionQueues.isEmpty();
    }

    /** Arms every queue. The loop may sleep if this returns true, provided that it makes no libfabric call first. */
    boolean prepareToSleep() {
        if (hasPendingWork()) {
            return false;
        }
        completionQueues.arm();
        return !isPolling() && !hasPendingWork();
    }

    /** Has the next turn read every queue. A loop that is shutting down needs this, since it watches no descriptors. */
    void activateAll() {
        resources.forEach(LoopResource::activateQueues);
        participants.forEach(Participant::activateQueues);
    }

    private void sweep(long nowNanos) {
        // Read what has arrived before checking deadlines, or a pause of this loop would look like silent peers.
        drainQueues();
        long interval = SWEEP_NANOS;
        // A tick can remove any number of participants, so the index is checked against the size each time.
        for (int i = participants.size() - 1; i >= 0; i = Math.min(i, participants.size()) - 1) {
            Participant participant = participants.get(i);
            try {
                interval = Math.min(interval, participant.tick(nowNanos));
            } catch (RuntimeException | Error e) {
                fail(participant, e);
            }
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
        resources.removeIf(LoopResource::trim);
        if (participants.isEmpty() && resources.isEmpty()) {
            stop();
        }
    }

    /** Tells whether the engine holds anything. If so, it needs a turn by {@link #nextTurnNanos}. */
    boolean isInUse() {
        return allocatorPool != null;
    }

    /** Returns the time by which a sleeping loop must wake, for the next sweep or recheck. */
    long nextTurnNanos() {
        return recheckTimer.earlierOf(nextSweepNanos);
    }

    public boolean hasParticipants() {
        return !participants.isEmpty();
    }

    /**
     * Starts the sweeps and keeps the loop running. Call this before opening a resource or adding a participant.
     *
     * @throws IOException if the loop has shut down, so that nothing would ever close them
     */
    public void ensureStarted() throws IOException {
        if (closed) {
            throw new IOException("the event loop has shut down");
        }
        if (allocatorPool == null) {
            allocatorPool = RegisteredMemory.get().newLoopPool(executor);
            lastTrimNanos = System.nanoTime();
            nextSweepNanos = lastTrimNanos + SWEEP_NANOS;
            host.setInUse(true);
            ExitHook.add(this);
        }
    }

    private void stop() {
        if (allocatorPool != null) {
            allocatorPool.disown();
            allocatorPool = null;
            host.setInUse(false);
            ExitHook.remove(this);
        }
    }

    /**
     * Asks every participant that is still open to close gracefully by the deadline. The caller must then keep taking
     * turns until {@link #hasParticipants} is false.
     */
    public void shutDown(long deadlineNanos) {
        List.copyOf(participants).forEach(participant -> participant.shutDown(deadlineNanos));
    }

    /** Tells whether the JVM has begun to exit. Any thread may call this. */
    public boolean isExiting() {
        return ExitHook.isExiting();
    }

    /** Returns a copy of the list of participants. */
    List<Participant> participants() {
        return new ArrayList<>(participants);
    }

    /** Has these participants send what is due, and removes those that are then ready for the JVM's exit. */
    void removeReadyForExit(List<Participant> waiting) {
        waiting.forEach(this::requestEndTurn);
        endTurn();
        waiting.removeIf(Participant::isReadyForExit);
    }

    /** Reads every queue. Nothing is dispatched, so this is safe inside a handler. */
    void drainQueues() {
        for (int i = 0; i < resources.size(); i++) {
            resources.get(i).drainQueues();
        }
        runAfterPolling();
    }

    /** Ends the participants that are left, and frees every resource. */
    public void close() {
        closed = true;
        pacer.stop();
        List.copyOf(participants).forEach(Participant::terminate);
        dispatchAll();
        resources.reversed().forEach(LoopResource::dispose);
        resources.clear();
        dispatchAll();
        stop();
    }

    private void dispatchAll() {
        while (!toDispatch.isEmpty()) {
            dispatch();
        }
    }

    /** Takes over a resource that has just been opened. The engine must be in use. */
    public void addResource(LoopResource resource) {
        resources.add(resource);
    }

    /** Returns this loop's resources of one type, oldest first, so that a new connection can share one. */
    public <R extends LoopResource> List<R> resources(Class<R> type) {
        return resources.stream().filter(type::isInstance).map(type::cast).toList();
    }

    /** Includes a participant in the sweeps and in the shutdown, until it is removed. The engine must be in use. */
    public void add(Participant participant) {
        participant.position = participants.size();
        participants.add(participant);
    }

    /** Removes a participant in constant time, by moving the last one into its place. A second call does nothing. */
    public void remove(Participant participant) {
        if (participant.position >= 0) {
            Participant last = participants.removeLast();
            if (last != participant) {
                participants.set(participant.position, last);
                last.position = participant.position;
            }
            participant.position = -1;
        }
    }

    /** Has an action run once no queue is being read, and before the next dispatch. It may read queues itself. */
    public void afterPolling(Runnable action) {
        afterPolling.add(action);
    }

    /** Has {@link Participant#dispatch} called once, in this turn or the next. */
    public void requestDispatch(Participant participant) {
        if (!participant.dispatchQueued) {
            participant.dispatchQueued = true;
            toDispatch.add(participant);
        }
    }

    /** Has {@link Participant#endTurn} called once, when the turn ends. */
    public void requestEndTurn(Participant participant) {
        if (!participant.endTurnQueued) {
            participant.endTurnQueued = true;
            toEndTurn.add(participant);
        }
    }

    /**
     * Makes sure that a write made by a task is sent promptly. Merged writes are sent when a turn ends, but the loop
     * can run tasks for a second before its next turn. So outside a turn, this queues a task that sends them once the
     * tasks queued so far have run, or a little later if those are {@linkplain TaskWrites streaming}.
     */
    public void endTurnSoon() {
        if (!inTurn && !endTurnQueued) {
            endTurnQueued = execute(endTurnTask);
        }
    }

    /** Counts a small write that a task may have made; see {@link TaskWrites}. */
    public void onSmallWrite() {
        if (!inTurn) {
            taskWrites.count();
        }
    }

    /** Brings the next sweep forward, if it is further away than this. */
    public void sweepWithin(long nanos) {
        long deadline = System.nanoTime() + nanos;
        if (deadline - nextSweepNanos < 0) {
            nextSweepNanos = deadline;
        }
    }

    /** Queues a task on the loop, from any thread. Returns false if the loop has ended. */
    public boolean execute(Runnable task) {
        return LoopTasks.later(executor, task);
    }

    /** Returns the list that a {@link Poller} of a completion queue joins while it is active. */
    public ActiveQueues completionQueues() {
        return completionQueues;
    }

    /** Returns the list that a {@link Poller} of an event queue joins while it is active. */
    public ActiveQueues eventQueues() {
        return eventQueues;
    }

    public Pacer pacer() {
        return pacer;
    }

    public ThreadAwareExecutor executor() {
        return executor;
    }

    public Counters counters() {
        return counters;
    }

    Host host() {
        return host;
    }

    RecheckTimer recheckTimer() {
        return recheckTimer;
    }
}
