package dev.nettyrdma.link;

/** Something that an {@link Engine} drives: a connection, a listener, a datagram port or a revocation. */
abstract class Participant {
    // The engine's bookkeeping.
    int position = -1;
    boolean ready;
    boolean dirty;

    /** Tells the owner that something has changed. This is the only place from which application code is called. */
    abstract void dispatch();

    /** Sends what was held back for merging. */
    void endTurn() {}

    /** Checks deadlines, and returns how soon that is wanted again. */
    abstract long tick(long nowNanos);

    /** Has the next turn read the queues that it keeps to itself. */
    void activate() {}

    /** Starts to close in good order, if nobody has: the loop is about to end. */
    void shutDown(long deadlineNanos) {
        terminate();
    }

    /** Lets go of everything now: the loop is ending. */
    abstract void terminate();
}
