package dev.nettyrdma.loop;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Queue;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads one libfabric queue for an {@link Engine}, on the loop's thread. The queue is either <em>active</em>, and read
 * on every turn, or <em>armed</em>, and left alone until its descriptor signals.
 *
 * <p>Any libfabric call that might touch an armed queue must be followed by {@link #activate}, because the call can add
 * entries without signalling the descriptor.
 */
public abstract class Poller {
    /** A queue that this many calls of {@link #armIfIdle} find busy, without being armed in between, is muted. */
    private static final int BUSY_CHECKS_BEFORE_MUTING = 2;

    private final Engine engine;
    private final @Nullable Queue queue;
    private final ActiveQueues activeList;
    private Engine.@Nullable Watch watch;
    private boolean muted;
    private boolean started;
    private boolean active;
    private boolean busySinceLastCheck;
    private int busyChecks;

    /**
     * Makes a poller, which does nothing until {@link #start}.
     *
     * @param queue the queue whose descriptor is watched, or null if there is none; then override {@link #tryArm}
     * @param activeList the engine's list of the active queues of this kind
     */
    protected Poller(Engine engine, @Nullable Queue queue, ActiveQueues activeList) {
        this.engine = engine;
        this.queue = queue;
        this.activeList = activeList;
    }

    /** Reads a bounded batch of entries, and returns how many. This changes state, but calls no application code. */
    protected abstract int read() throws FabricException;

    /** Handles a failure to read or arm the queue. The poller has already been stopped. */
    protected abstract void onFailure(IOException error);

    /** Arranges for the next entry to activate this poller. Returns false if the queue must be read first. */
    protected boolean tryArm() throws FabricException {
        return requireNonNull(queue).arm();
    }

    /** Has this queue read again within the given time, even if nothing activates it. */
    protected final void recheckWithin(long nanos) {
        engine.recheckTimer().schedule(this, nanos);
    }

    /** Starts to watch and read the queue, unless that has been done. */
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

    /** Stops watching and reading the queue. Its entries stay in it until the next {@link #start}. */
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

    /** Has every turn read the queue until it is armed again. This does nothing to a stopped poller. */
    public final void activate() {
        if (!active && started) {
            active = true;
            busySinceLastCheck = true;
            activeList.add(this);
        }
    }

    final int poll() {
        if (!started) {
            return 0;
        }
        try {
            int count = read();
            busySinceLastCheck |= count > 0;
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

    /**
     * Reads until the queue is empty, but at most {@code maxReads} batches, because peers may keep adding to it.
     * Returns the number of entries.
     */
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

    /** Tries to arm the queue. Returns true if it is no longer active, so that the caller must take it off the list. */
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
        boolean idle = !busySinceLastCheck;
        busySinceLastCheck = false;
        if (!idle && ++busyChecks == BUSY_CHECKS_BEFORE_MUTING) {
            // A busy queue is polled anyway, and on tcp each packet for a watched queue costs its sender an extra
            // wake-up.
            setMuted(true);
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
