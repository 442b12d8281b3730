package dev.nettyrdma.msg;

import io.netty.buffer.ByteBuf;
import java.io.IOException;

/** What a link reports to. These calls come while queues are read, so they must not reach the application. */
public interface LinkOwner {
    /** The data is what came with the peer's accept. */
    void onConnected(byte[] data);

    /** Takes over the buffer. */
    void onFrame(ByteBuf frame);

    void onSent();

    /** The oldest one-sided operation is done. {@link #onSent} follows. */
    default void onAccessed() {}

    /** The owner must close the link. */
    void onDisconnect(IOException cause);

    void onLinkClosed();
}
