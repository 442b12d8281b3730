package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.MsgProvider;
import java.io.IOException;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to connect over one libfabric provider. It finds the route, opens the loop's domain for that device,
 * opens an endpoint, and runs the handshake.
 *
 * <p>The attempt belongs to the loop. Finding the route and opening the endpoint can block on verbs, so there they run
 * on a helper thread, as {@link Step}s.
 */
final class FabricConnectAttempt {
    private final Engine engine;
    private final FabricProvider provider;

    /** The provider that makes the connection. For a reliable-datagram provider, that is its control connection's. */
    private final MsgProvider connectsOver;

    private final FallbackConnector.Target target;
    private final FallbackConnector.Outcome outcome;
    private @Nullable Connection connection;

    /** Set once the attempt has succeeded, failed or been cancelled. */
    private boolean finished;

    /** The attempt's place among the loop's openings, if its steps run on helper threads. */
    private OpeningQueue.@Nullable Ticket ticket;

    private int unfinishedSteps;
    private boolean requestSent;

    FabricConnectAttempt(
            Engine engine,
            FabricProvider provider,
            FallbackConnector.Target target,
            FallbackConnector.Outcome outcome) {
        this.engine = engine;
        this.provider = provider;
        connectsOver = provider.connectsOver();
        this.target = target;
        this.outcome = outcome;
    }

    /** Tells whether an attempt needs helper threads. An absent provider fails at once, and needs none for that. */
    static boolean mayBlock(FabricProvider provider) {
        return provider.connectsOver().blocksWhileConnecting() && Catalog.has(provider);
    }

    /** Starts an attempt that cannot block. */
    void start() {
        run(false, this::findRoute);
    }

    /** Starts an attempt that {@linkplain #mayBlock may block}, now that it has been admitted. */
    void start(OpeningQueue.Ticket admitted) {
        ticket = admitted;
        run(true, this::findRoute);
    }

    /** Abandons the attempt and closes its connection, if it has one yet. The outcome is not called after this. */
    void cancel() {
        finished = true;
        if (connection != null) {
            connection.terminate();
            // The server may already have sent bytes, whose buffers nobody else would release.
            connection.stream().inbox().discard();
        }
    }

    /** Work that may block, and so may run on a helper thread. It returns what the loop is to do next. */
    private interface Step {
        Continuation run() throws IOException;
    }

    /**
     * What follows a {@link Step}. Exactly one of its two actions is run.
     *
     * @param proceed carries on with the attempt, on the loop
     * @param discard frees what the step opened, on any thread, if the attempt has finished or the loop has ended
     */
    private record Continuation(LoopAction proceed, Runnable discard) {}

    private interface LoopAction {
        void run() throws IOException;
    }

    /** Runs a step, on a helper thread if it may block, and then its continuation on the loop. */
    private void run(boolean mayBlock, Step step) {
        unfinishedSteps++;
        if (!mayBlock) {
            continueOnLoop(runCatching(step));
            return;
        }
        HelperThreads.EXECUTOR.execute(() -> {
            Continuation continuation = runCatching(step);
            if (!engine.execute(() -> engine.pacer().run(() -> continueOnLoop(continuation)))) {
                continuation.discard.run();
            }
        });
    }

    private Continuation runCatching(Step step) {
        try {
            return step.run();
        } catch (IOException | RuntimeException e) {
            return new Continuation(() -> fail(e), () -> {});
        }
    }

    private void continueOnLoop(Continuation continuation) {
        try {
            if (finished) {
                continuation.discard.run();
            } else {
                continuation.proceed.run();
            }
        } catch (IOException | RuntimeException e) {
            fail(e);
        } finally {
            if (--unfinishedSteps == 0 && ticket != null) {
                ticket.onOpeningEnded(requestSent);
            }
        }
    }

    private Continuation findRoute() throws IOException {
        Catalog.require(provider);
        Info info = connectsOver.route(target.local(), target.remote());
        return new Continuation(() -> openDomain(info), info::close);
    }

    private void openDomain(Info info) throws IOException {
        LoopDomain domain;
        try {
            domain = LoopDomain.findOrOpen(engine, connectsOver, info);
        } catch (IOException | RuntimeException e) {
            info.close();
            throw e;
        }
        // Keep the native domain open while a helper thread may be using it, even if the loop shuts down meanwhile.
        domain.retain();
        run(connectsOver.blocksWhileConnecting(), () -> openEndpoint(domain, info));
    }

    /**
     * Opens the endpoint. This is safe on a helper thread while the loop uses the domain, because until it is bound to
     * a queue, an endpoint shares nothing with its domain but an atomic reference count.
     */
    private Continuation openEndpoint(LoopDomain domain, Info info) throws IOException {
        Endpoint endpoint;
        try (info) {
            endpoint = domain.domain().openEndpoint(info);
        } catch (FabricException | RuntimeException e) {
            domain.release();
            throw e;
        }
        return new Continuation(() -> connect(domain, endpoint), () -> {
            endpoint.close();
            domain.release();
        });
    }

    private void connect(LoopDomain domain, Endpoint endpoint) throws IOException {
        try {
            LinkFactory.Prepared links;
            try {
                if (domain.hasFailed()) {
                    throw new SocketException("the device failed, or the event loop shut down");
                }
                links = LinkFactories.forClient(provider).prepare(engine);
            } catch (IOException | RuntimeException e) {
                endpoint.close();
                throw e;
            }
            Connection opened = new Connection(domain, endpoint, links, target.sink(), target.window());
            connection = opened;
            opened.setObserver(() -> onChange(opened));
            opened.connect(target.remote());
            requestSent = true;
        } finally {
            domain.release();
        }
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
            fail(requireNonNull(changed.stream().failure()));
        }
    }

    private void fail(Exception cause) {
        if (finished) {
            return;
        }
        cancel();
        if (cause instanceof FabricException error) {
            outcome.onFailed(Diagnosis.ofConnect(error, provider, new byte[0]));
        } else {
            outcome.onFailed(cause instanceof IOException failure ? failure : new IOException(cause));
        }
    }
}
