package dev.nettyrdma.stream;

/** Lets a stream's owner slip notes, and operations of its own on the link, in between the outgoing bytes. */
public interface SendInterleaver {
    /** The fence that holds nothing back. */
    long NO_FENCE = Long.MAX_VALUE;

    /** Has the stream take no byte past this offset. */
    void setFence(long offset);

    /** Tells whether the peer's window has room for a notice. */
    boolean hasRoomForNotice();

    /** Sends a note behind the bytes taken so far. Returns false if that must wait for a credit or a completion. */
    boolean send(Note note);

    /**
     * Takes a place in the link's send queue, behind the bytes taken so far, if there is one. The caller must then post
     * an operation, which the link reports as it does a send.
     */
    boolean claimSend();
}
