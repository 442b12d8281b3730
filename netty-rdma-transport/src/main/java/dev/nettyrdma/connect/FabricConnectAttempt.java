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

/** One try at connecting over one provider. It runs on the loop, and sends the steps that can block to a helper. */
final class FabricConnectAttempt {
    private final Engine engine;
    private final FabricProvider provider;
    private final MsgProvider connectsOver;
    private final FallbackConnector.Target target;
    private final FallbackConnector.Outcome outcome;
    private @Nullable Connection connection;
    private boolean over;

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

    void start() {
        // An absent provider fails at once, and needs no helper thread for that.
        run(connectsOver.blocksWhileConnecting() && Catalog.has(provider), this::findRoute);
    }

    /** Reports nothing from now on. */
    void cancel() {
        over = true;
        if (connection != null) {
            connection.terminate();
            connection.stream().inbox().discard(); // The server may have spoken first.
        }
    }

    /** The part of a step that may block, on any thread. */
    private interface Step {
        Sequel run() throws IOException;
    }

    /** The part that follows on the loop, and what to do instead, on any thread, if the attempt is over by then. */
    private record Sequel(LoopAction proceed, Runnable discard) {}

    private interface LoopAction {
        void run() throws IOException;
    }

    private void run(boolean slow, Step step) {
        if (!slow) {
            follow(attempt(step));
            return;
        }
        HelperThreads.EXECUTOR.execute(() -> {
            Sequel sequel = attempt(step);
            if (!engine.execute(() -> follow(sequel))) {
                sequel.discard.run();
            }
        });
    }

    private Sequel attempt(Step step) {
        try {
            return step.run();
        } catch (IOException | RuntimeException e) {
            return new Sequel(() -> fail(e), () -> {});
        }
    }

    private void follow(Sequel sequel) {
        if (over) {
            sequel.discard.run();
            return;
        }
        try {
            sequel.proceed.run();
        } catch (IOException | RuntimeException e) {
            fail(e);
        }
    }

    private Sequel findRoute() throws IOException {
        Catalog.require(provider);
        Info info = connectsOver.route(target.local(), target.remote());
        return new Sequel(() -> openDomain(info), info::close);
    }

    private void openDomain(Info info) throws IOException {
        LoopDomain domain;
        try {
            domain = LoopDomain.findOrOpen(engine, connectsOver, info);
        } catch (IOException | RuntimeException e) {
            info.close();
            throw e;
        }
        domain.hold();
        run(connectsOver.blocksWhileConnecting(), () -> openEndpoint(domain, info));
    }

    /** Until it is bound to a queue, an endpoint shares nothing with its domain but an atomic count. */
    private Sequel openEndpoint(LoopDomain domain, Info info) throws IOException {
        Endpoint endpoint;
        try (info) {
            endpoint = domain.domain().openEndpoint(info);
        } catch (FabricException e) {
            domain.letGo();
            throw e;
        }
        return new Sequel(() -> connect(domain, endpoint), () -> {
            endpoint.close();
            domain.letGo();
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
            } catch (IOException e) {
                endpoint.close();
                throw e;
            }
            Connection opened = new Connection(domain, endpoint, links, target.sink(), target.window());
            connection = opened;
            opened.observe(() -> onChange(opened));
            opened.connect(target.remote());
        } finally {
            domain.letGo();
        }
    }

    private void onChange(Connection changed) {
        if (over) {
            return;
        }
        if (changed.isEstablished()) {
            over = true;
            connection = null;
            outcome.onConnected(changed);
        } else if (changed.stream().hasEnded()) {
            fail(requireNonNull(changed.stream().failure()));
        }
    }

    private void fail(Exception cause) {
        if (over) {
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
