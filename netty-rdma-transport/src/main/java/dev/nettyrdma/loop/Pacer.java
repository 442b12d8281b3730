package dev.nettyrdma.loop;

import java.lang.System.Logger.Level;
import java.util.ArrayDeque;

/**
 * Spreads a loop's slow calls over its turns, so that a storm of connects or closes cannot hold up the
 * connections that carry traffic. Opening or closing an endpoint takes milliseconds on a real adapter, and so does
 * pinning a slab. Only the loop's thread uses this.
 *
 * <p>Each turn has an allowance, which also covers the tasks that run before the next turn. It is counted in calls and
 * bytes rather than in time, so that a slow machine takes the same steps as a fast one.
 */
public final class Pacer {
    /** The most pieces of slow work in one turn. */
    public static final int STEPS_PER_TURN = 16;

    /** The most connects of plain sockets in one turn. Each is quick, but thousands in a row are not. */
    static final int SOCKETS_PER_TURN = 256;

    private static final long PINNED_BYTES_PER_TURN = 32 << 20;
    private static final System.Logger LOGGER = System.getLogger(Pacer.class.getName());

    // The two queues take turns, so that a new connection does not wait for a whole storm of closes.
    private final ArrayDeque<Runnable> opens = new ArrayDeque<>();
    private final ArrayDeque<Runnable> closes = new ArrayDeque<>();

    private final ArrayDeque<Runnable> socketConnects = new ArrayDeque<>();
    private int steps;
    private int sockets;
    private long pinnedBytes;
    private boolean stopped;

    Pacer() {}

    /**
     * Runs a step of opening a connection now if this turn has room for it, and otherwise in a later turn, in the order of the
     * calls. Work that waits runs where application code may be called, and always before the loop's resources close.
     */
    public void run(Runnable work) {
        run(work, opens);
    }

    /** Does the same as {@link #run} for a step of closing a connection. */
    public void runClose(Runnable work) {
        run(work, closes);
    }

    /** Does the same as {@link #run} for the connect of a plain socket, which has a larger allowance of its own. */
    public void runSocketConnect(Runnable work) {
        if (stopped || (socketConnects.isEmpty() && sockets < SOCKETS_PER_TURN)) {
            sockets++;
            work.run();
        } else {
            socketConnects.add(work);
        }
    }

    private void run(Runnable work, ArrayDeque<Runnable> waiting) {
        if (stopped || (waiting.isEmpty() && steps < STEPS_PER_TURN)) {
            steps++;
            work.run();
        } else {
            waiting.add(work);
        }
    }

    /** Tells whether this turn may still pin memory that the caller can do without, and counts the bytes if so. */
    public boolean tryPin(long bytes) {
        if (pinnedBytes >= PINNED_BYTES_PER_TURN) {
            return false;
        }
        pinnedBytes += bytes;
        return true;
    }

    boolean hasWaiting() {
        return hasWaitingSteps() || !socketConnects.isEmpty();
    }

    private boolean hasWaitingSteps() {
        return !opens.isEmpty() || !closes.isEmpty();
    }

    /** Renews the allowance, and spends it on the work that has waited longest. */
    void startTurn() {
        pinnedBytes = 0;
        for (steps = 0; steps < STEPS_PER_TURN && hasWaitingSteps(); ) {
            runOldest();
        }
        for (sockets = 0; sockets < SOCKETS_PER_TURN && !socketConnects.isEmpty(); sockets++) {
            runSafely(socketConnects.remove());
        }
    }

    /** Runs all the waiting work, and lets none wait from now on, because the loop is ending. */
    void stop() {
        stopped = true;
        while (hasWaiting()) {
            startTurn();
        }
    }

    private void runOldest() {
        ArrayDeque<Runnable> waiting = opens.isEmpty() || (steps % 2 == 0 && !closes.isEmpty()) ? closes : opens;
        steps++;
        runSafely(waiting.remove());
    }

    private static void runSafely(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException | Error e) {
            LOGGER.log(Level.ERROR, "Unexpected exception while opening or closing a connection", e);
        }
    }
}
