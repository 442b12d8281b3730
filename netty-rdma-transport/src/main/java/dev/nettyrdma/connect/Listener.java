package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Participant;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Listens on one port number with every listed provider that can serve the address. */
public final class Listener extends Participant {
    private static final System.Logger LOGGER = System.getLogger(Listener.class.getName());
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final long MAX_BACK_OFF_NANOS = TimeUnit.SECONDS.toNanos(16);
    private static final int PORT_ATTEMPTS = 16;

    final Engine engine;

    private final int backlog;
    private final PlainSocket plainSocket;
    private final Runnable onRequests;
    private final List<ListeningEndpoint> endpoints = new ArrayList<>();
    private final List<ListeningEndpoint> retired = new ArrayList<>();
    private final Map<MsgProvider, Outage> outages = new HashMap<>();
    private final ArrayDeque<ConnectRequest> waiting = new ArrayDeque<>();
    private final List<Provider> bound = new ArrayList<>();
    private InetSocketAddress address;
    private boolean closed;
    private boolean stallReported;
    private @Nullable Runnable onClosed;

    /** Listens with the {@code socket} provider. */
    public interface PlainSocket {
        /** Returns the address with its port. */
        InetSocketAddress bind(InetSocketAddress address) throws IOException;

        void close();
    }

    private record Outage(long retryNanos, long backOffNanos) {}

    /**
     * Starts listening. This does not block once {@link Catalog#prepare} is done.
     *
     * @param onRequests called from a turn of the loop when {@link #pollOlderThan} has something new
     */
    public Listener(
            Engine engine,
            List<Provider> providers,
            InetSocketAddress address,
            int backlog,
            PlainSocket plainSocket,
            Runnable onRequests)
            throws IOException {
        this.engine = engine;
        this.address = address;
        this.backlog = Math.max(1, backlog);
        this.plainSocket = plainSocket;
        this.onRequests = onRequests;
        engine.enterUse();
        engine.add(this);
        try {
            bind(providers, address);
        } catch (IOException | RuntimeException e) {
            terminate();
            throw e;
        }
    }

    private void bind(List<Provider> providers, InetSocketAddress requested) throws IOException {
        // TCP's port space is the crowded one, so the port is chosen there.
        List<Provider> order = providers.stream()
                .sorted(Comparator.comparing(provider -> !provider.usesTcpPorts()))
                .toList();
        Map<Provider, IOException> failures = new LinkedHashMap<>();
        for (int attempt = 1; !bindAll(order, requested, failures); attempt++) {
            endpoints.removeIf(ListeningEndpoint::tryClose);
            plainSocket.close();
            bound.clear();
            if (requested.getPort() != 0 || attempt == PORT_ATTEMPTS) {
                break;
            }
        }
        if (bound.isEmpty()) {
            IOException error =
                    new BindException("cannot listen on " + requested + ": " + FallbackLog.describe(failures));
            failures.values().forEach(error::addSuppressed);
            throw error;
        }
        if (failures.containsKey(providers.getFirst())) {
            engine.counters().increment(Catalog.fallbackFrom(providers.getFirst()));
            FallbackLog.report("Listening on", address, bound, failures);
        }
    }

    /** Returns false if the port is taken. A provider that fails otherwise is left out. */
    private boolean bindAll(
            List<Provider> providers, InetSocketAddress requested, Map<Provider, IOException> failures) {
        address = requested;
        failures.clear();
        for (Provider provider : providers) {
            try {
                if (provider instanceof FabricProvider fabric) {
                    listen(fabric);
                } else {
                    address = plainSocket.bind(address);
                }
                bound.add(provider);
            } catch (IOException e) {
                failures.put(provider, e);
                if (!(provider instanceof FabricProvider)
                        || (e.getCause() instanceof FabricException error && error.errno() == Errno.ADDRESS_IN_USE)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** Several providers can share the one that listens for them. */
    private void listen(FabricProvider provider) throws IOException {
        Catalog.require(provider);
        if (endpoints.stream().noneMatch(endpoint -> endpoint.provider() == provider.connectsOver())) {
            endpoints.add(ListeningEndpoint.open(this, provider.connectsOver(), address, backlog));
            address = endpoints.getLast().address();
        }
    }

    boolean serves(Provider provider) {
        return bound.contains(provider);
    }

    public InetSocketAddress address() {
        return address;
    }

    /** With the backlog full, further clients wait in the kernel and retry, as they do on TCP. */
    void onRequest(ConnectRequest request) {
        stallReported = false;
        waiting.add(request);
        engine.requestDispatch(this);
        if (waiting.size() >= backlog) {
            endpoints.forEach(Poller::stop);
        }
    }

    /** Hands over the oldest request if it has waited this long. The caller must accept or reject it. */
    public @Nullable ConnectRequest pollOlderThan(long nanos) {
        ConnectRequest request = waiting.peek();
        if (request == null || request.ageNanos(System.nanoTime()) < nanos) {
            return null;
        }
        waiting.remove();
        resume();
        return request;
    }

    public boolean hasRequests() {
        return !waiting.isEmpty();
    }

    /** Has the callback run on the next turn. */
    public void notifyLater() {
        engine.requestDispatch(this);
    }

    private void resume() {
        for (int i = endpoints.size() - 1; i >= 0 && waiting.size() < backlog; i--) {
            try {
                endpoints.get(i).start();
            } catch (IOException e) {
                onFailure(endpoints.get(i), e);
            }
        }
    }

    void onStalled(ListeningEndpoint endpoint) {
        if (!stallReported) {
            stallReported = true;
            LOGGER.log(
                    Level.WARNING,
                    "The listener on " + address + " cannot take its clients over " + endpoint.provider()
                            + ", most likely for lack of descriptors; raise ulimit -n. It tries again every second.");
        }
    }

    void onFailure(ListeningEndpoint endpoint, IOException error) {
        if (!endpoints.remove(endpoint)) {
            return;
        }
        LOGGER.log(
                Level.WARNING,
                "The listener on " + address + " lost " + endpoint.provider() + " (" + error.getMessage()
                        + "), and will listen again when the device and the address are back");
        engine.counters().increment(Counter.LISTENER_FAILURES);
        endpoint.retire();
        retired.add(endpoint);
        outages.put(endpoint.provider(), new Outage(System.nanoTime(), Engine.SWEEP_NANOS));
        engine.requestDispatch(this);
    }

    @Override
    protected void dispatch() {
        closeRetired();
        if (!closed) {
            onRequests.run();
        }
    }

    @Override
    protected long tick(long nowNanos) {
        waiting.removeIf(request -> request.ageNanos(nowNanos) >= PATIENCE_NANOS);
        endpoints.forEach(endpoint -> endpoint.expire(nowNanos, PATIENCE_NANOS));
        endpoints.forEach(endpoint -> endpoint.tick(nowNanos));
        retired.forEach(endpoint -> endpoint.expire(nowNanos, PATIENCE_NANOS));
        Map.copyOf(outages).forEach((provider, outage) -> listenAgain(provider, outage, nowNanos));
        resume();
        return Engine.SWEEP_NANOS;
    }

    private void listenAgain(MsgProvider provider, Outage outage, long nowNanos) {
        if (nowNanos - outage.retryNanos < 0) {
            return;
        }
        try {
            endpoints.add(ListeningEndpoint.open(this, provider, address, backlog));
            outages.remove(provider);
            LOGGER.log(Level.INFO, "The listener on " + address + " has " + provider + " again");
        } catch (IOException e) {
            long backOff = Math.min(2 * outage.backOffNanos, MAX_BACK_OFF_NANOS);
            outages.put(provider, new Outage(nowNanos + outage.backOffNanos, backOff));
        }
    }

    /** Stops listening. The port is free, and the callback runs, once the requests handed over have been settled. */
    public void close(Runnable onClosed) {
        this.onClosed = onClosed;
        closed = true;
        outages.clear();
        plainSocket.close();
        endpoints.forEach(ListeningEndpoint::retire);
        retired.addAll(endpoints);
        endpoints.clear();
        waiting.forEach(request -> request.reject(Rejection.NOT_ACCEPTED));
        waiting.clear();
        closeRetired();
    }

    void closeRetired() {
        retired.removeIf(ListeningEndpoint::tryClose);
        Runnable callback = onClosed;
        if (callback != null && retired.isEmpty()) {
            onClosed = null;
            engine.remove(this);
            callback.run();
        }
    }

    @Override
    protected void terminate() {
        if (!closed) {
            close(() -> {});
        }
        retired.forEach(endpoint -> endpoint.expire(System.nanoTime(), 0));
        closeRetired();
    }
}
