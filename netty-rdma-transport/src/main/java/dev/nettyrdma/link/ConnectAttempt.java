package dev.nettyrdma.link;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import java.io.IOException;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/** One try at connecting over one provider. It runs on the loop, and sends the steps that can block to a helper. */
final class ConnectAttempt {
    private final Engine engine;
    private final Provider provider;
    private final Connector.Target target;
    private final Connector.Outcome outcome;
    private @Nullable Connection connection;
    private boolean over;

    ConnectAttempt(Engine engine, Provider provider, Connector.Target target, Connector.Outcome outcome) {
        this.engine = engine;
        this.provider = provider;
        this.target = target;
        this.outcome = outcome;
    }

    void start() {
        run(Routes.isSlow(provider), this::findRoute);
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
        Helpers.EXECUTOR.execute(() -> {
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
        Catalog.template(provider).close();
        Info info = Routes.find(provider.connectsOver(), target.local(), target.remote());
        return new Sequel(() -> openDomain(info), info::close);
    }

    private void openDomain(Info info) throws IOException {
        LoopDomain domain;
        try {
            domain = engine.domain(provider.connectsOver(), info);
        } catch (IOException | RuntimeException e) {
            info.close();
            throw e;
        }
        domain.hold();
        run(provider == Provider.VERBS, () -> openEndpoint(domain, info));
    }

    /** Until it is bound to a queue, an endpoint shares nothing with its domain but an atomic count. */
    private Sequel openEndpoint(LoopDomain domain, Info info) throws IOException {
        Endpoint endpoint;
        try (info) {
            endpoint = domain.domain.openEndpoint(info);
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
            RdmEndpoint shared;
            try {
                if (domain.hasFailed()) {
                    throw new SocketException("the device failed, or the event loop shut down");
                }
                shared = provider.isConnectionless() ? engine.rdmEndpoints().find(provider) : null;
            } catch (IOException e) {
                endpoint.close();
                throw e;
            }
            Connection opened = new Connection(domain, endpoint, shared, target.sink(), target.window());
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
