package dev.nettyrdma.rdm;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.RdmProvider;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Makes a link whose frames travel on a {@link SharedEndpoint}. A loop normally has one of those for each provider. It
 * opens another when that one is full or suspected of a fault, and the old one closes with its last connection.
 *
 * @param clientOffer the client's offer if this is the accepting end, or null on the connecting end
 */
public record RdmLinkFactory(RdmProvider provider, @Nullable Offer clientOffer) implements LinkFactory {
    @Override
    public Prepared prepare(Engine engine) throws IOException {
        SharedEndpoint shared = findOrOpenEndpoint(engine);
        if (clientOffer != null) {
            shared.resources.checkRoomFor(clientOffer.name());
        }
        return (domain, control, owner) -> new RdmLink(shared, domain, control, owner, clientOffer);
    }

    /** Returns an endpoint of this loop that can take a connection, and opens one if there is none. */
    private SharedEndpoint findOrOpenEndpoint(Engine engine) throws IOException {
        SharedEndpoint maybeBlocked = null;
        for (SharedEndpoint endpoint : engine.resources(SharedEndpoint.class)) {
            if (endpoint.provider == provider && endpoint.takesConnections()) {
                if (endpoint.passesSelfTest()) {
                    return endpoint;
                }
                maybeBlocked = endpoint;
            }
        }
        try {
            SharedEndpoint opened = SharedEndpoint.open(engine, provider);
            engine.addResource(opened);
            return opened;
        } catch (IOException e) {
            if (maybeBlocked != null && maybeBlocked.takesConnections()) {
                // It failed its self-test, but its queue may only be busy, so try it rather than fail the connection.
                return maybeBlocked;
            }
            throw e instanceof FabricException error ? Diagnosis.ofSetUp(error) : e;
        }
    }
}
