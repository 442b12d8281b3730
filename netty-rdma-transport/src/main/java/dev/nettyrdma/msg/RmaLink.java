package dev.nettyrdma.msg;

/** A link that can also read and write the peer's memory, in order with its frames. */
public interface RmaLink {
    /** Returns the domain in which the memory at both ends of an operation must be registered. */
    LoopDomain domain();

    /**
     * Posts the operation that the domain's {@link LoopDomain#remoteAccess} describes. It takes a place in the send
     * queue, as a frame does, and its end is reported through {@link LinkOwner#onOneSidedCompleted}.
     */
    void postOneSided(boolean writes);

    /**
     * Closes the endpoint of a closed link now, if that is still waiting for its turn, and frees every buffer. The peer
     * can then reach none of this end's memory.
     */
    void closeEndpoint();
}
