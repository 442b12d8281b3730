package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.provider.FabricProvider;
import java.io.IOException;

/**
 * Makes the link of one connection. It is chosen once, by the kind of the provider, so that the code which connects and
 * accepts is the same for every kind.
 */
public interface LinkFactory {
    /** Returns the provider that will carry the frames. */
    FabricProvider provider();

    /**
     * Finds or opens what the link needs on this loop besides its connected endpoint. This is a separate step because a
     * server can tell a client why it is rejected only before that endpoint is opened.
     */
    Prepared prepare(Engine engine) throws IOException;

    /** The second step of making a link. It must follow {@link LinkFactory#prepare} at once, on the same loop. */
    interface Prepared {
        /** Makes the link. It takes over the endpoint, and closes it if this fails. */
        EndpointLink open(LoopDomain domain, Endpoint endpoint, LinkOwner owner) throws IOException;
    }
}
