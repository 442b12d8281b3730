package dev.nettyrdma.loop;

import static java.util.Objects.requireNonNull;

import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Participant} that can follow its channel to another event loop: a listener or a datagram port. A connection
 * cannot, because it shares its loop's domain and queues, whereas these have their own.
 *
 * <p>At any time it is on one loop, its <em>home</em>, or on none. It stays at home while its channel is deregistered,
 * and so goes on answering peers. It leaves when {@link #moveTo} names another loop, or when its home shuts down. While
 * it has no home its port stays bound, and what arrives waits in the kernel.
 *
 * <p>The protected methods run on the home loop, except that {@link #terminate} can run on any thread if there is none.
 * Any thread may call the public ones, unless they say otherwise.
 */
public abstract class MovableParticipant implements ThreadAwareExecutor {
    private final Object lock = new Object();

    /** Changes only under the lock, and on the loop that is being entered or left. */
    private volatile @Nullable Seat seat;

    // The lock guards these three.
    private @Nullable Engine destination;
    private @Nullable Runnable onClosed;
    private boolean closing;

    /** Starts to read the queues on a new home, and catches up on what {@link #execute} has dropped meanwhile. */
    protected abstract void onArrival(Engine engine);

    /** Stops reading the queues. This must not run application code. */
    protected abstract void onDeparture();

    /** See {@link Participant#dispatch}. */
    protected abstract void dispatch();

    /** See {@link Participant#tick}. */
    protected abstract long tick(long nowNanos);

    /** See {@link Participant#activateQueues}. */
    protected void activateQueues() {}

    /** Starts a graceful close, which must end in {@link #finishClose}. */
    protected abstract void beginClose();

    /** Reports that the home is shutting down during a close. It takes turns for a while, but runs no tasks. */
    protected void onShutdownWhileClosing() {}

    /** Frees everything at once, and calls {@link #finishClose}. A second call must do nothing. */
    protected abstract void terminate();

    /** Makes the calling loop the first home. The subclass's constructor calls this before it opens anything. */
    protected final void settleOn(Engine engine) throws IOException {
        engine.ensureStarted();
        synchronized (lock) {
            Seat first = new Seat(engine);
            engine.add(first);
            destination = engine;
            seat = first;
        }
    }

    /** Moves to the calling loop, whose engine this is, as soon as the present home has run a task. */
    public final void moveTo(Engine engine) {
        synchronized (lock) {
            destination = engine;
        }
        advance();
    }

    /** Closes, on the home loop if there is one, and runs the callback when everything has been freed. */
    public final void close(Runnable callback) {
        boolean ended;
        synchronized (lock) {
            ended = closing && seat == null;
            onClosed = ended ? null : callback;
        }
        if (ended) {
            callback.run();
        } else {
            advance();
        }
    }

    /** Takes the next step of a move or a close if this thread may, and otherwise asks the loop that may. */
    private void advance() {
        Runnable step;
        synchronized (lock) {
            step = nextStep();
        }
        step.run();
    }

    /** Does the part of a step that needs the lock, and returns the part that may run application code. */
    private Runnable nextStep() {
        Seat current = seat;
        if (closing || (onClosed == null && current != null && current.engine == destination)) {
            return () -> {};
        }
        if (current != null && !isHere()) {
            // A loop that refuses the task is shutting down, and will get here through Seat.shutDown.
            return () -> current.engine.execute(this::advance);
        }
        if (onClosed != null) {
            closing = true;
            return current != null ? this::beginClose : this::terminate;
        }
        depart();
        Engine next = destination;
        if (next == null) {
            return () -> {};
        }
        if (!next.executor().isExecutorThread(Thread.currentThread())) {
            return () -> next.execute(this::advance);
        }
        try {
            settleOn(next);
        } catch (IOException e) {
            return () -> {}; // That loop has shut down, and has closed the channel if it was still registered there.
        }
        return () -> onArrival(next);
    }

    private void depart() {
        Seat current = seat;
        if (current != null) {
            onDeparture();
            current.engine.remove(current);
            seat = null;
        }
    }

    /** Leaves the home for good, and runs the callback of {@link #close} if that has been called. */
    protected final void finishClose() {
        Runnable callback;
        synchronized (lock) {
            closing = true;
            depart();
            callback = onClosed;
            onClosed = null;
        }
        if (callback != null) {
            callback.run();
        }
    }

    /** Tells whether the calling thread is the home loop. */
    public final boolean isHere() {
        return isExecutorThread(Thread.currentThread());
    }

    @Override
    public final boolean isExecutorThread(Thread thread) {
        Seat current = seat;
        return current != null && current.engine.executor().isExecutorThread(thread);
    }

    /** Queues a task on the home loop, and passes it on if that changes. It is dropped if there is no home. */
    @Override
    public final void execute(Runnable task) {
        Seat current = seat;
        if (current != null) {
            current.engine.execute(() -> {
                if (isHere()) {
                    task.run();
                } else {
                    execute(task);
                }
            });
        }
    }

    /** Schedules a call of {@link #dispatch}, in this turn of the home loop or the next. */
    public final void notifyLater() {
        Seat current = seat;
        if (current != null && current.engine.executor().isExecutorThread(Thread.currentThread())) {
            current.engine.requestDispatch(current);
        } else {
            execute(this::notifyLater);
        }
    }

    /** Returns the engine of the home loop. Only that loop may call this. */
    public final Engine engine() {
        return requireNonNull(seat).engine;
    }

    /** Counts an event in the home's statistics. Only the home loop may call this, or anyone if there is none. */
    public final void count(Counter counter) {
        Seat current = seat;
        if (current != null) {
            current.engine.counters().increment(counter);
        }
    }

    /**
     * The place in one engine. Each stay has a new one, because the engine that was left may still have calls queued for
     * the old.
     */
    private final class Seat extends Participant {
        final Engine engine;

        Seat(Engine engine) {
            this.engine = engine;
        }

        @Override
        protected void dispatch() {
            if (seat == this) {
                MovableParticipant.this.dispatch();
            }
        }

        @Override
        protected long tick(long nowNanos) {
            return seat == this ? MovableParticipant.this.tick(nowNanos) : Engine.SWEEP_NANOS;
        }

        @Override
        protected void activateQueues() {
            if (seat == this) {
                MovableParticipant.this.activateQueues();
            }
        }

        /** The loop has closed its own channels by now, so one that is still open is deregistered or elsewhere. */
        @Override
        protected void shutDown(long deadlineNanos) {
            synchronized (lock) {
                destination = destination == engine ? null : destination;
            }
            advance();
            if (seat == this) {
                onShutdownWhileClosing();
            }
        }

        @Override
        protected void terminate() {
            if (seat == this) {
                MovableParticipant.this.terminate();
            }
        }
    }
}
