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

/**
 * Listens on one port number with every listed provider that can serve the address, and queues the clients' requests
 * until its owner takes them.
 *
 * <p>It has a {@link ListeningEndpoint} for each libfabric provider that makes connections. If one of those fails, for
 * example because its device was removed, the listener opens it again when it can. Only the loop that made the listener
 * may use it.
 */
public final class Listener extends Participant {
    private static final System.Logger LOGGER = System.getLogger(Listener.class.getName());

    /** How long a request may stay unsettled before it is rejected, even if the owner has taken it. */
    private static final long REQUEST_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final long MAX_BACK_OFF_NANOS = TimeUnit.SECONDS.toNanos(16);

    /** How many ephemeral ports a bind to port 0 tries, to find one that is free with every provider. */
    private static final int PORT_ATTEMPTS = 16;

    final Engine engine;

    private final int backlog;
    private final PlainSocket plainSocket;
    private final Runnable onRequests;
    private final List<ListeningEndpoint> endpoints = new ArrayList<>();

    /** Endpoints that take no more requests, and close once those that they have are settled. */
    private final List<ListeningEndpoint> retired = new ArrayList<>();

    private final Map<MsgProvider, Outage> outages = new HashMap<>();

    /** The backlog: requests that the owner has not taken yet, oldest first. */
    private final ArrayDeque<ConnectRequest> waiting = new ArrayDeque<>();

    private final List<Provider> boundProviders = new ArrayList<>();
    private InetSocketAddress address;
    private boolean closed;

    /** Keeps the warning of {@link #onStalled} from being repeated until a request has arrived again. */
    private boolean stallReported;

    private @Nullable Runnable onClosed;

    /** Listens with the {@code socket} provider. */
    public interface PlainSocket {
        /** Starts listening, and returns the bound address, whose port the kernel has chosen if 0 was asked for. */
        InetSocketAddress bind(InetSocketAddress address) throws IOException;

        void close();
    }

    /** Says when to try reopening a failed endpoint, and how long to wait if that fails too. */
    private record Outage(long retryNanos, long backOffNanos) {}

    /**
     * Binds and starts listening. This does not block once {@link Catalog#prepare} is done.
     *
     * @param onRequests called during a turn of the loop when {@link #pollOlderThan} may have a new request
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
        engine.ensureStarted();
        engine.add(this);
        try {
            bind(providers, address);
        } catch (IOException | RuntimeException e) {
            terminate();
            throw e;
        }
    }

    private void bind(List<Provider> providers, InetSocketAddress requested) throws IOException {
        // The first provider to bind chooses an ephemeral port for all. Those that use TCP ports go first, since a port
        // is far more likely to be taken there than in the RDMA connection manager's own port space.
        List<Provider> order = providers.stream()
                .sorted(Comparator.comparing(provider -> !provider.usesTcpPorts()))
                .toList();
        Map<Provider, IOException> failures = new LinkedHashMap<>();
        for (int attempt = 1; !bindAll(order, requested, failures); attempt++) {
            endpoints.removeIf(ListeningEndpoint::tryClose);
            plainSocket.close();
            boundProviders.clear();
            if (requested.getPort() != 0 || attempt == PORT_ATTEMPTS) {
                break;
            }
        }
        if (boundProviders.isEmpty()) {
            IOException error =
                    new BindException("cannot listen on " + requested + ": " + FallbackLog.describe(failures));
            failures.values().forEach(error::addSuppressed);
            throw error;
        }
        if (failures.containsKey(providers.getFirst())) {
            engine.counters().increment(Catalog.fallbackFrom(providers.getFirst()));
            FallbackLog.report("Listening on", address, boundProviders, failures);
        }
    }

    /**
     * Binds every provider to one port. A libfabric provider that fails for a reason other than a taken port is
     * recorded in the failures and left out.
     *
     * @return false if the port is taken, or the {@code socket} provider failed for any reason. The caller must then
     *     undo the binds that succeeded
     */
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
                boundProviders.add(provider);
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

    /**
     * Opens the endpoint that takes a provider's requests, unless it is already open. The reliable-datagram providers
     * all take theirs over tcp, and so share its endpoint.
     */
    private void listen(FabricProvider provider) throws IOException {
        Catalog.require(provider);
        if (endpoints.stream().noneMatch(endpoint -> endpoint.provider() == provider.connectsOver())) {
            endpoints.add(ListeningEndpoint.open(this, provider.connectsOver(), address, backlog));
            address = endpoints.getLast().address();
        }
    }

    boolean serves(Provider provider) {
        return boundProviders.contains(provider);
    }

    public InetSocketAddress address() {
        return address;
    }

    /**
     * Queues a request for the owner. Once the backlog is full, the endpoints' event queues are no longer read, so
     * further clients wait in the kernel and retry, as they do on TCP.
     */
    void onRequest(ConnectRequest request) {
        stallReported = false;
        waiting.add(request);
        engine.requestDispatch(this);
        if (waiting.size() >= backlog) {
            endpoints.forEach(Poller::stop);
        }
    }

    /**
     * Takes the oldest request if it has waited at least this long, and otherwise returns null. The caller must accept
     * or reject it.
     */
    public @Nullable ConnectRequest pollOlderThan(long nanos) {
        ConnectRequest request = waiting.peek();
        if (request == null || request.ageNanos(System.nanoTime()) < nanos) {
            return null;
        }
        waiting.remove();
        resumeReading();
        return request;
    }

    public boolean hasRequests() {
        return !waiting.isEmpty();
    }

    /** Schedules a call of the {@code onRequests} callback, in this turn of the loop or the next. */
    public void notifyLater() {
        engine.requestDispatch(this);
    }

    /** Restarts the endpoints that a full backlog or a stall has stopped, if the backlog has room. */
    private void resumeReading() {
        for (int i = endpoints.size() - 1; i >= 0 && waiting.size() < backlog; i--) {
            try {
                endpoints.get(i).start();
            } catch (IOException e) {
                onFailure(endpoints.get(i), e);
            }
        }
    }

    /** Warns that an endpoint seems unable to accept sockets. It has stopped itself, and the next tick restarts it. */
    void onStalled(ListeningEndpoint endpoint) {
        if (!stallReported) {
            stallReported = true;
            LOGGER.log(
                    Level.WARNING,
                    "The listener on " + address + " cannot take its clients over " + endpoint.provider()
                            + ", most likely for lack of descriptors; raise ulimit -n. It tries again every second.");
        }
    }

    /** Retires an endpoint that has broken, and schedules its replacement. The other providers keep listening. */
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
        // This only takes the expired requests out of the backlog. Their endpoints reject them below.
        waiting.removeIf(request -> request.ageNanos(nowNanos) >= REQUEST_TIMEOUT_NANOS);
        endpoints.forEach(endpoint -> endpoint.expire(nowNanos, REQUEST_TIMEOUT_NANOS));
        endpoints.forEach(endpoint -> endpoint.tick(nowNanos));
        retired.forEach(endpoint -> endpoint.expire(nowNanos, REQUEST_TIMEOUT_NANOS));
        Map.copyOf(outages).forEach((provider, outage) -> listenAgain(provider, outage, nowNanos));
        resumeReading();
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

    /**
     * Stops listening and rejects the backlog. The port is freed, and the callback runs, once the requests that the
     * owner has taken are settled too.
     */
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

    /** Closes the retired endpoints whose requests are all settled, and completes {@link #close} after the last. */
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
