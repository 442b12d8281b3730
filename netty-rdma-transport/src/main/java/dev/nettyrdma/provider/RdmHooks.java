package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import java.io.IOException;

/**
 * What a provider must do around the life of one reliable-datagram endpoint to keep it from crashing, stalling or
 * leaking. The {@code rdm} package calls these on the endpoint's loop. By default they do nothing.
 */
public interface RdmHooks {
    /** The hooks of a provider that needs none. */
    RdmHooks NONE = new RdmHooks() {};

    /**
     * Returns the largest message that may be injected, which is to send it with no completion. Over a network that is
     * none, because such a send can fail later and nobody would be told.
     */
    default int injectSize(Info info) {
        return 0;
    }

    /** Tells whether an endpoint that failed to start must be left open, with all that it is bound to. */
    default boolean mustAbandonAfter(FabricException startError) {
        return false;
    }

    /** Finishes the set-up of an endpoint that has started, before it is used. */
    default void afterStart(Info info, TaggedEndpoint endpoint, TaggedQueue queue) throws IOException {}

    /** Refuses a new peer for which resources are lacking, at a point where the peer can still be told why. */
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
     * Takes note of a connection's close, and tells whether the provider may have lost the buffers that it receives into.
     * If so, new connections get a new endpoint.
     *
     * @param peerHasLeft whether this was the last connection of a peer that had sent messages
     * @param unanswered whether its control connection came up, but the peer's first message never arrived
     */
    default boolean mayHaveLostReceiveBuffers(boolean peerHasLeft, boolean unanswered) {
        return false;
    }

    /** Prepares the close of an endpoint that has itself as a peer, at this address. */
    default void beforeCloseWithSelf(TaggedEndpoint endpoint, TaggedQueue queue, long ownAddress) {}

    /**
     * Has the endpoint's libfabric objects closed, now or as soon as that is safe, and frees what the hooks hold. This
     * also follows a set-up that has failed at any step.
     */
    default void close(Runnable closeObjects) {
        closeObjects.run();
    }
}
