package dev.nettyrdma.loop;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Queue;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A queue as its engine sees it: either active, and read on every turn, or armed, with its descriptor watched. Any
 * libfabric call that might touch an armed queue must be followed by {@link #activate}, because it can add entries
 * without signalling the descriptor.
 */
public abstract class Poller {
    /** A queue that stays busy for this many checks, with no sleep between, need not be watched. */
    private static final int BUSY_CHECKS = 2;

    private final Engine engine;
    private final @Nullable Queue queue;
    private final ActiveQueues activeList;
    private Engine.@Nullable Watch watch;
    private boolean muted;
    private boolean started;
    private boolean active;
    private boolean recentlyUseful;
    private int busyChecks;

    /** The list is the engine's list of the active queues of this kind. With no queue to watch, override {@link #tryArm}. */
    protected Poller(Engine engine, @Nullable Queue queue, ActiveQueues activeList) {
        this.engine = engine;
        this.queue = queue;
        this.activeList = activeList;
    }

    /** Reads a bounded number of entries and returns it. This changes state, but calls no application code. */
    protected abstract int read() throws FabricException;

    /** The queue is broken, and is read no more. */
    protected abstract void onFailure(IOException error);

    /** Sees to it that the next entry activates this. Returns false if the queue must be read first. */
    protected boolean tryArm() throws FabricException {
        return requireNonNull(queue).arm();
    }

    /** Has this queue read again within the given time, even if nothing activates it. */
    protected final void recheckWithin(long nanos) {
        engine.recheckTimer().schedule(this, nanos);
    }

    public final void start() throws IOException {
        if (!started) {
            watch = queue == null ? null : engine.host().watch(queue.fileDescriptor(), this::activate);
            muted = false;
            started = true;
            activate();
        }
    }

    private void setMuted(boolean wanted) {
        if (watch != null && muted != wanted) {
            watch.setMuted(wanted);
            muted = wanted;
        }
    }

    /** Leaves the entries in the queue until the next {@link #start}. */
    public final void stop() {
        started = false;
        if (watch != null) {
            watch.cancel();
            watch = null;
        }
    }

    public final boolean isStarted() {
        return started;
    }

    public final void activate() {
        if (!active && started) {
            active = true;
            recentlyUseful = true;
            activeList.add(this);
        }
    }

    final int poll() {
        if (!started) {
            return 0;
        }
        try {
            int count = read();
            recentlyUseful |= count > 0;
            return count;
        } catch (FabricException e) {
            fail(e);
            return 1;
        }
    }

    /** Reads until the queue is empty. */
    public final int drain() {
        return drain(Integer.MAX_VALUE);
    }

    /** Reads until the queue is empty, or for so many reads: peers may be adding to it without end. */
    public final int drain(int maxReads) {
        activate();
        int total = 0;
        for (int reads = 0; reads < maxReads; reads++) {
            int count = poll();
            if (count == 0) {
                break;
            }
            total += count;
        }
        return total;
    }

    /** Returns true if the queue is no longer active, and the caller must take it off the list. */
    final boolean arm() {
        try {
            setMuted(false);
            active = started && !tryArm();
            busyChecks = 0;
        } catch (FabricException e) {
            active = false;
            fail(e);
        }
        return !active;
    }

    /** Like {@link #arm}, but only if the queue has had nothing since the last call. */
    final boolean armIfIdle() {
        boolean idle = !recentlyUseful;
        recentlyUseful = false;
        if (!idle && ++busyChecks == BUSY_CHECKS) {
            setMuted(true); // On tcp, each packet for a watched queue costs its sender a second wake-up.
        }
        return idle && arm();
    }

    private void fail(IOException error) {
        stop();
        onFailure(error);
    }

    public final void close() {
        stop();
        if (queue != null) {
            queue.close();
        }
    }
}
