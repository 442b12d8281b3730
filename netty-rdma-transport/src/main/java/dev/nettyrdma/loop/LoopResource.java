package dev.nettyrdma.loop;

/**
 * Something that many connections of one loop share, such as a device's domain or a reliable-datagram endpoint. The
 * {@link Engine} keeps it while it is used and closes it in the end, without knowing what it is.
 */
public interface LoopResource {
    /** Has the next turn read every queue of this resource, whether or not its descriptor has signalled. */
    default void activateQueues() {}

    /** Reads what has arrived in its queues. The engine does this before it checks deadlines. */
    default void drainQueues() {}

    /**
     * Gives back what has been idle. The engine calls this about once a second.
     *
     * @return true if the whole resource was idle and has closed itself, so that the engine can forget it
     */
    boolean trim();

    /** Frees everything. The connections that used the resource have been closed. */
    void dispose();
}
