package dev.nettyrdma.channel;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;

/** What a channel registers with its loop, so that the {@link TransportIoHandler} can close it when the loop ends. */
interface RdmaIoHandle extends IoHandle {
    /**
     * Does nothing and is never called, because the engine reports events directly to a connection, listener or port.
     */
    @Override
    default void handle(IoRegistration registration, IoEvent event) {}

    /** Closes the channel without going through its pipeline's outbound handlers. */
    @Override
    void close();

    /** Tells whether a close or a half-close has begun, but is still waiting for sends in flight. */
    default boolean isClosePending() {
        return false;
    }

    /**
     * Checks whether a pending close can finish, and finishes it if so. A loop that is shutting down calls this
     * repeatedly, because it runs no tasks or timers while it waits for its channels.
     */
    default void continueClose() {}
}
