package dev.nettyrdma.channel;

import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;

/** What a channel registers with its loop, so that the {@link TransportIoHandler} can close it when the loop ends. */
interface RdmaIoHandle extends IoHandle {
    /** Is never called, because the engine reports events to a channel's connection, listener or port directly. */
    @Override
    default void handle(IoRegistration registration, IoEvent event) {}

    /** Closes the channel without going through its pipeline's outbound handlers. */
    @Override
    void close();

    /** Tells whether a close has begun, but needs more turns of the loop before the pipeline learns of it. */
    default boolean isClosePending() {
        return false;
    }

    /** Moves a pending close on. A loop that is shutting down calls this, since it runs no tasks meanwhile. */
    default void continueClose() {}
}
