package dev.nettyrdma.loop;

/** Something that an {@link Engine} drives: a connection, a listener, a datagram port or a revocation. */
public abstract class Participant {
    // The engine's bookkeeping.
    int position = -1;
    boolean dispatchQueued;
    boolean endTurnQueued;

    /** Tells the owner that something has changed. This is the only place from which application code is called. */
    protected abstract void dispatch();

    /** Sends what was held back for merging. */
    protected void endTurn() {}

    /** Checks deadlines, and returns how soon that is wanted again. */
    protected abstract long tick(long nowNanos);

    /** Has the next turn read the queues that it keeps to itself. */
    protected void activateQueues() {}

    /** Starts to close in good order, if nobody has: the loop is about to end. */
    protected void shutDown(long deadlineNanos) {
        terminate();
    }

    /** Lets go of everything now: the loop is ending. */
    protected abstract void terminate();
}
