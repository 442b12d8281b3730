package dev.nettyrdma.loop;

/**
 * Something that an {@link Engine} calls as part of its turns: a connection, a listener, a datagram port or an exposed
 * region. All of these methods run on the loop's thread.
 */
public abstract class Participant {
    // Only the engine uses these: the index in its list of participants, and which calls have been requested.
    int position = -1;
    boolean dispatchQueued;
    boolean endTurnQueued;

    /**
     * Acts on the changes that polling has made, after {@link Engine#requestDispatch}. This is the only callback from
     * which application code may be called.
     */
    protected abstract void dispatch();

    /** Sends what was held back for merging during the turn, after {@link Engine#requestEndTurn}. */
    protected void endTurn() {}

    /** Checks deadlines, on each sweep. Returns the longest acceptable delay until the next call, in nanoseconds. */
    protected abstract long tick(long nowNanos);

    /** Has the next turn read the queues that this participant owns itself, as opposed to a shared resource's. */
    protected void activateQueues() {}

    /** Starts a graceful close, unless one is under way, because the loop is about to end. */
    protected void shutDown(long deadlineNanos) {
        terminate();
    }

    /** Sends more of what has been flushed, for a loop that can no longer dispatch because it is exiting the JVM. */
    protected void writeWithoutDispatch() {}

    /** Tells whether the JVM's exit need no longer wait for this participant. {@link #endTurn} comes just before. */
    protected boolean isReadyForExit() {
        return true;
    }

    /** Frees everything at once, because one of these callbacks has thrown. */
    protected void fail(Throwable cause) {
        terminate();
    }

    /** Frees everything at once, because the loop is ending. */
    protected abstract void terminate();
}
