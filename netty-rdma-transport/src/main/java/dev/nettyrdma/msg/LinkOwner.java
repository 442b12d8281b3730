package dev.nettyrdma.msg;

import io.netty.buffer.ByteBuf;
import java.io.IOException;

/**
 * Receives a link's events, on the loop's thread. Most of these calls come while a queue is being read, so they must
 * not run application code.
 */
public interface LinkOwner {
    /**
     * Reports that the handshake has succeeded. On a client, {@code data} is the private data of the server's accept.
     */
    void onConnected(byte[] data);

    /** Delivers the next frame, in order. The owner takes over the buffer. */
    void onFrame(ByteBuf frame);

    /** Reports that the oldest outstanding send, or one-sided operation, has completed. */
    void onSent();

    /** Reports that the oldest one-sided operation has completed. A call of {@link #onSent} for it follows. */
    default void onOneSidedCompleted() {}

    /** Reports that the handshake has failed or the connection has ended. The owner must close the link. */
    void onDisconnect(IOException cause);

    /** Reports that the link has been closed. Only {@link #onEndpointClosed} can follow. */
    void onLinkClosed();

    /**
     * Reports that a closed link's endpoint is closed too, which frees its port and ends the one-sided operations of
     * both ends. This comes just before
     * {@link #onLinkClosed} or, if many links are closing, some turns after it.
     */
    default void onEndpointClosed() {}
}
