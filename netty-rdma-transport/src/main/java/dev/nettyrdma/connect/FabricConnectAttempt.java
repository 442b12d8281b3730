package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.provider.FabricProvider;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One attempt to connect over one libfabric provider: it has an endpoint opened, and runs the handshake. It belongs to the loop. */
final class FabricConnectAttempt implements EndpointOpening.Owner {
    final EndpointOpening opening;
    private final FabricProvider provider;
    private final FallbackConnector.Target target;
    private final MoveTerms.@Nullable OfClient terms;
    private final Runnable onRequestSent;
    private final FallbackConnector.Outcome outcome;

    private @Nullable Connection connection;

    /** Set once the attempt has succeeded, failed or been cancelled. */
    private boolean finished;

    /** Prepares an attempt, which starting its {@link #opening} begins. */
    FabricConnectAttempt(
            Engine engine,
            FabricProvider provider,
            FallbackConnector.Target target,
            MoveTerms.@Nullable OfClient terms,
            Runnable onRequestSent,
            FallbackConnector.Outcome outcome) {
        this.provider = provider;
        this.target = target;
        this.terms = terms;
        this.onRequestSent = onRequestSent;
        this.outcome = outcome;
        opening = new EndpointOpening(
                engine,
                provider,
                target.local(),
                target.remote(),
                target.paths().devices(),
                this);
    }

    /** Abandons the attempt and closes its connection, if it has one yet. The outcome is not called after this. */
    void cancel() {
        finished = true;
        opening.cancel();
        if (connection != null) {
            connection.terminate();
            // The server may already have sent bytes, whose buffers nobody else would release.
            connection.stream().inbox().discard();
        }
    }

    @Override
    public void onOpened(LoopDomain domain, Endpoint endpoint) throws IOException {
        LinkFactory.Prepared links;
        try {
            links = LinkFactories.forClient(provider).prepare(domain.engine());
        } catch (IOException | RuntimeException e) {
            endpoint.close();
            throw e;
        }
        Connection opened = new Connection(domain, endpoint, links, target.sink(), target.window());
        connection = opened;
        opened.setObserver(() -> onChange(opened));
        opened.connect(target.remote(), terms);
        onRequestSent.run();
    }

    private void onChange(Connection changed) {
        if (finished) {
            return;
        }
        if (changed.isEstablished()) {
            finished = true;
            connection = null;
            outcome.onConnected(changed);
        } else if (changed.stream().hasEnded()) {
            onFailed(requireNonNull(changed.stream().failure()));
        }
    }

    @Override
    public void onFailed(IOException cause) {
        if (!finished) {
            cancel();
            outcome.onFailed(cause);
        }
    }
}
