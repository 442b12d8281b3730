package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.MovableParticipant;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.DeviceFilter;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Rejection;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.ArrayDeque;
import java.util.ArrayList;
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
 * example because its device was removed, the listener opens it again when it can. The methods declared here are for its
 * home loop.
 */
public final class Listener extends MovableParticipant {
    private static final System.Logger LOGGER = System.getLogger(Listener.class.getName());

    /** How long a request may stay unsettled before it is rejected, even if the owner has taken it. */
    private static final long REQUEST_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final long MAX_BACK_OFF_NANOS = TimeUnit.SECONDS.toNanos(16);

    private final int backlog;
    private final Owner owner;
    private final InetSocketAddress address;
    private final Admission admission;
    private final DeviceFilter devices;
    private final AwaitedAddresses awaited;
    private final Map<Provider, IOException> leftOut;
    private final @Nullable LocalEntrance entrance;
    private final List<ListeningEndpoint> endpoints = new ArrayList<>();

    /** Endpoints that take no more requests, and close once those that they have are settled. */
    private final List<ListeningEndpoint> retired = new ArrayList<>();

    private final Map<Place, Outage> outages = new HashMap<>();

    /** The backlog: requests that the owner has not taken yet, oldest first. */
    private final ArrayDeque<ConnectRequest> waiting = new ArrayDeque<>();

    private final Chores chores = new Chores();
    private final TurnedAwayLog turnedAway = new TurnedAwayLog();
    private boolean closed;

    /** Whether verbs, which the bind had to leave out, has been added since. */
    private volatile boolean arrivedLate;

    /** Keeps the warning of {@link #onStalled} from being repeated until a request has arrived again. */
    private boolean stallReported;

    /** Takes the requests. */
    public interface Owner {
        /** Called during a turn of the home loop when {@link #pollOlderThan} may have a new request. */
        void onRequests();

        /** Called once, when the listener starts to close. It waits for whatever this passes to {@link #addChore}. */
        void onClosing();

        /** Reports that the listener has closed although nobody asked it to. */
        void onFailure(IOException cause);
    }

    /** Listens with the {@code socket} provider. The owner closes it, unless the bind fails. */
    public interface PlainSocket {
        /** For a listener that does not list that provider. */
        PlainSocket NONE = new PlainSocket() {
            @Override
            public InetSocketAddress bind(InetSocketAddress address) throws BindException {
                throw new BindException("this listener has no plain socket");
            }

            @Override
            public void close() {}
        };

        /** Starts listening, and returns the bound address, whose port the kernel has chosen if 0 was asked for. */
        InetSocketAddress bind(InetSocketAddress address) throws IOException;

        /** Tells whether the bound socket refuses IPv6, even on a wildcard. A factory under the agent can have made it so. */
        default boolean isForIpv4Alone() {
            return false;
        }

        void close();
    }

    /** Where one endpoint listens. */
    private record Place(MsgProvider provider, InetAddress host) {}

    /** Says when to try reopening a failed endpoint, and how long to wait if that fails too. */
    private record Outage(long retryNanos, long backOffNanos) {}

    /** Binds and starts listening. This does not block once {@link Catalog#prepare} is done. */
    public Listener(Engine engine, BindRequest request, PlainSocket plainSocket, Owner owner) throws IOException {
        backlog = request.backlog();
        this.owner = owner;
        devices = request.paths().devices();
        settleOn(engine);
        Binder binder = new Binder(this, request, plainSocket);
        try {
            address = binder.bind();
        } catch (IOException | RuntimeException e) {
            finishChores();
            finishClose();
            throw e;
        }
        endpoints.addAll(binder.endpoints);
        admission = new Admission(request, address.getPort());
        binder.bound.forEach(admission::serve);
        awaited = binder.awaited;
        leftOut = binder.failures;
        entrance = binder.entrance;
        publishEntrance();
        for (FabricProvider provider : binder.busy) {
            admission.serve(provider);
            binder.hosts.forEach(host -> beginOutage(provider.connectsOver(), host));
        }
    }

    Admission admission() {
        return admission;
    }

    /** Returns the providers that this listens with, in the order in which they were listed. Any thread may call this. */
    public List<Provider> served() {
        return admission.served();
    }

    /** Returns the providers that could not be bound, each with the reason. Any thread may call this. */
    public Map<Provider, IOException> leftOut() {
        Map<Provider, IOException> still = new LinkedHashMap<>(leftOut);
        still.keySet().removeAll(arrivedLate ? List.of(Adapters.PROVIDER) : List.of());
        return still;
    }

    /** Tells whether requests over this provider come in by a {@link LocalEntrance}, and not at the listener's own port. */
    boolean hasEntranceOver(MsgProvider provider) {
        return entrance != null && entrance.uses(provider);
    }

    private void publishEntrance() {
        if (entrance != null) {
            entrance.publish(endpoints, address.getPort());
        }
    }

    /** Returns the bound address. Any thread may call this. */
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
        notifyLater();
        if (waiting.size() >= backlog) {
            endpoints.forEach(ListeningEndpoint::stop);
        }
    }

    /** Counts and logs a client that connected to a tcp endpoint, and then sent something other than a request. */
    void onTurnedAway(InetSocketAddress client) {
        count(Counter.TURNED_AWAY);
        turnedAway.report(() -> "The listener on " + address + " turned " + client + " away, which sent no netty-rdma"
                + " request. To serve stock TCP clients, list the socket provider in place of tcp, as in verbs,socket");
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

    /** Queues a piece of work of which there can be thousands. Each turn of the loop does a few, oldest first. */
    public void addChore(Runnable chore) {
        chores.add(chore);
        notifyLater();
    }

    /** Restarts the endpoints that a full backlog, a stall or a move has stopped, if the backlog has room. */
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
        count(Counter.LISTENER_FAILURES);
        publishEntrance();
        endpoint.retire();
        retired.add(endpoint);
        beginOutage(endpoint.provider(), endpoint.host());
        notifyLater();
    }

    private void beginOutage(MsgProvider provider, InetAddress host) {
        outages.put(new Place(provider, host), new Outage(System.nanoTime(), Engine.SWEEP_NANOS));
    }

    @Override
    protected void onArrival(Engine engine) {
        endpoints.forEach(endpoint -> endpoint.attach(engine));
        resumeReading();
        notifyLater();
    }

    @Override
    protected void onDeparture() {
        endpoints.forEach(ListeningEndpoint::detach);
    }

    @Override
    protected void dispatch() {
        tidyUp();
        if (!closed) {
            owner.onRequests();
        }
    }

    /** Does a batch of chores, closes the retired endpoints that are ready, and completes a close after the last. */
    private void tidyUp() {
        chores.runBatch();
        retired.removeIf(ListeningEndpoint::tryClose);
        if (!chores.isEmpty()) {
            notifyLater();
        } else if (closed && retired.isEmpty()) {
            finishClose();
        }
    }

    @Override
    protected long tick(long nowNanos) {
        // This only takes the expired requests out of the backlog. Their endpoints reject them below.
        waiting.removeIf(request -> request.ageNanos(nowNanos) >= REQUEST_TIMEOUT_NANOS);
        endpoints.forEach(endpoint -> endpoint.expire(nowNanos, REQUEST_TIMEOUT_NANOS));
        endpoints.forEach(endpoint -> endpoint.tick(nowNanos));
        retired.forEach(endpoint -> endpoint.expire(nowNanos, REQUEST_TIMEOUT_NANOS));
        for (InetAddress host : closed ? List.<InetAddress>of() : awaited.takeArrived(devices, nowNanos)) {
            arrivedLate = true;
            admission.serve(Adapters.PROVIDER);
            outages.put(new Place(Adapters.PROVIDER, host), new Outage(nowNanos, Engine.SWEEP_NANOS));
        }
        Map.copyOf(outages).forEach((place, outage) -> listenAgain(place, outage, nowNanos));
        if (endpoints.stream().anyMatch(endpoint -> endpoint.provider().usesVerbsDevice())) {
            Adapters.current(); // A wildcard serves a device that has appeared only once a survey has found it.
        }
        publishEntrance();
        resumeReading();
        return Engine.SWEEP_NANOS;
    }

    private void listenAgain(Place place, Outage outage, long nowNanos) {
        if (nowNanos - outage.retryNanos < 0) {
            return;
        }
        try {
            InetSocketAddress at = hasEntranceOver(place.provider) ? new InetSocketAddress(place.host, 0) : address;
            endpoints.add(ListeningEndpoint.open(this, place.provider, place.host, at, backlog));
            outages.remove(place);
            LOGGER.log(
                    Level.INFO,
                    "The listener on " + address + " has " + place.provider + " on "
                            + NetUtil.toAddressString(place.host) + " now");
        } catch (IOException e) {
            long backOff = Math.min(2 * outage.backOffNanos, MAX_BACK_OFF_NANOS);
            outages.put(place, new Outage(nowNanos + outage.backOffNanos, backOff));
        }
    }

    /** Starts to close. The port is freed once the backlog is rejected and the requests that were taken are settled. */
    @Override
    protected void beginClose() {
        stopListening();
        tidyUp();
    }

    private void stopListening() {
        closed = true;
        outages.clear();
        endpoints.forEach(ListeningEndpoint::retire);
        retired.addAll(endpoints);
        endpoints.clear();
        publishEntrance();
        waiting.forEach(request -> chores.add(() -> request.reject(Rejection.NOT_ACCEPTED)));
        waiting.clear();
        owner.onClosing();
    }

    @Override
    protected void onShutdownWhileClosing() {
        terminate();
    }

    @Override
    protected void terminate() {
        boolean unasked = !closed && isHere();
        if (!closed) {
            stopListening();
        }
        finishChores();
        retired.forEach(ListeningEndpoint::closeNow);
        retired.clear();
        finishChores();
        finishClose();
        if (unasked) {
            owner.onFailure(new SocketException(
                    "The listener on " + address + " has closed after an unexpected exception, which was logged"));
        }
    }

    private void finishChores() {
        while (!chores.isEmpty()) {
            chores.runBatch();
        }
    }
}
