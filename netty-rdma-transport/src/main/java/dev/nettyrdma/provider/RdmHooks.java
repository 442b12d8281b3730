package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import java.io.IOException;

/**
 * Workarounds that keep one reliable-datagram endpoint from crashing, stalling or leaking. The {@code rdm} package
 * calls them on the endpoint's loop, at fixed points in the endpoint's life. By default they do nothing.
 */
public interface RdmHooks {
    /** The hooks of a provider that needs none. */
    RdmHooks NONE = new RdmHooks() {};

    /**
     * Returns the size of the largest message that may be injected, that is, sent without a completion. Over a network
     * this is 0, so that only empty messages are, because such a send can fail later and the failure would not be
     * reported.
     */
    default int injectSize(Info info) {
        return 0;
    }

    /**
     * Tells whether an endpoint that failed to start is unsafe to close. It is then leaked, with its queues and domain.
     */
    default boolean mustAbandonAfter(FabricException startError) {
        return false;
    }

    /** Finishes the set-up of an endpoint that has started, before it is used. */
    default void afterStart(Info info, TaggedEndpoint endpoint, TaggedQueue queue) throws IOException {}

    /** Fails if the resources for a new peer are lacking. A server calls this while a rejection can still say why. */
    default void checkRoomForNewPeer() throws IOException {}

    /** Prepares for a peer that is about to be inserted in the address vector. */
    default void beforeInsert(byte[] peerName) throws IOException {}

    /** Checks a peer that has just been inserted. If this fails, the endpoint takes no more peers. */
    default void afterInsert(byte[] peerName) throws IOException {}

    /** Tells whether a peer that has never answered could still be reached, but only from a new endpoint. */
    default boolean needsNewEndpointFor(byte[] silentPeerName) {
        return false;
    }

    /**
     * Records a connection's close, and tells whether the provider may have lost its internal receive buffers. If so,
     * new connections get a new endpoint.
     *
     * @param peerHasLeft whether this was the last connection of a peer that had sent messages
     * @param unanswered whether its control connection came up, but the peer's first message never arrived
     */
    default boolean mayHaveLostReceiveBuffers(boolean peerHasLeft, boolean unanswered) {
        return false;
    }

    /**
     * Prepares to close an endpoint that is in its own address vector, and so may have messages to itself in flight.
     */
    default void beforeCloseWithSelf(TaggedEndpoint endpoint, TaggedQueue queue, long ownAddress) {}

    /**
     * Frees what the hooks hold, and runs {@code closeObjects} to close the endpoint's libfabric objects. That may
     * happen later and on another thread, if it is not yet safe. This is also called after a set-up that failed at any
     * step.
     */
    default void close(Runnable closeObjects) {
        closeObjects.run();
    }
}
