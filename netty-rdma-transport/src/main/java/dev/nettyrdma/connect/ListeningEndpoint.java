package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.PassiveEndpoint;
import dev.nettyrdma.fabric.ProviderSocket;
import dev.nettyrdma.fabric.Rollback;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Routes;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One provider's passive endpoint in a {@link Listener}. It reads connection requests, rejects those whose hello is
 * unacceptable, and passes the others on.
 *
 * <p>It has a fabric and an event queue of its own, which close with it. It runs on the listener's loop, except that
 * {@link #reject} and {@link #onSettled} are called by whichever thread settles a request.
 */
final class ListeningEndpoint extends Poller implements EventQueue.Handler {
    private static final System.Logger LOGGER = System.getLogger(ListeningEndpoint.class.getName());
    private static final int MAX_EVENTS_PER_READ = 16;
    private static final int MAX_REJECTIONS_ON_CLOSE = 10_000;

    /** After this many empty reads in a row, with no tick between, the provider is taken to be stalled. */
    private static final int MAX_EMPTY_READS = 10_000;

    private final Engine engine;
    private final Listener listener;
    private final MsgProvider provider;
    private final Fabric fabric;
    private final EventQueue events;
    private final PassiveEndpoint endpoint;
    private final InetSocketAddress address;

    /** The requests that still need this endpoint, whether they are in the backlog or on their way to another loop. */
    private final Set<ConnectRequest> unsettled = ConcurrentHashMap.newKeySet();

    private final @Nullable HandshakeLimiter handshakes;
    private volatile boolean retired;
    private int emptyReads;

    private ListeningEndpoint(
            Listener listener,
            MsgProvider provider,
            Fabric fabric,
            EventQueue events,
            PassiveEndpoint endpoint,
            InetSocketAddress address,
            int backlog) {
        super(listener.engine, events, listener.engine.eventQueues());
        this.engine = listener.engine;
        this.listener = listener;
        this.provider = provider;
        this.fabric = fabric;
        this.events = events;
        this.endpoint = endpoint;
        this.address = address;
        handshakes = provider.waitsOnAcceptedSockets() ? new HandshakeLimiter(events, backlog) : null;
    }

    /** Starts listening. A wildcard address is bound for both IP versions if possible, and otherwise as given. */
    static ListeningEndpoint open(Listener listener, MsgProvider provider, InetSocketAddress address, int backlog)
            throws IOException {
        try (Info info = Catalog.template(provider)) {
            provider.checkListenAddress(address.getAddress());
            InetSocketAddress dualStack = Routes.dualStack(address);
            if (dualStack != null) {
                try {
                    info.source(dualStack);
                    return open(listener, provider, provider.allowBothIpVersions(info), address, backlog);
                } catch (FabricException e) {
                    if (e.errno() == Errno.ADDRESS_IN_USE) {
                        throw e;
                    }
                }
            }
            return open(listener, provider, info.source(address), address, backlog);
        } catch (FabricException e) {
            throw provider.explainBindFailure(e, address.getAddress());
        }
    }

    /** Opens the native objects for the source address in the info, and starts reading requests. */
    private static ListeningEndpoint open(
            Listener listener, MsgProvider provider, Info info, InetSocketAddress address, int backlog)
            throws IOException {
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(info));
            EventQueue events = rollback.add(fabric.openEventQueue());
            PassiveEndpoint endpoint = rollback.add(fabric.openPassiveEndpoint(info));
            endpoint.listen(events, backlog);
            InetSocketAddress bound = endpoint.localAddress();
            InetSocketAddress resolved =
                    bound == null ? address : new InetSocketAddress(address.getAddress(), bound.getPort());
            ListeningEndpoint opened =
                    new ListeningEndpoint(listener, provider, fabric, events, endpoint, resolved, backlog);
            opened.start();
            return rollback.commit(opened);
        }
    }

    MsgProvider provider() {
        return provider;
    }

    InetSocketAddress address() {
        return address;
    }

    @Override
    protected int read() throws FabricException {
        int count = 0;
        while (count < MAX_EVENTS_PER_READ && isStarted() && events.read(this)) {
            count++;
        }
        emptyReads = count > 0 ? 0 : emptyReads + 1;
        if (emptyReads >= MAX_EMPTY_READS) {
            // When the process is out of descriptors, tcp fails to accept and reports no error. The listening socket
            // stays readable, so the loop would spin. Stop reading until the listener's next tick.
            stop();
            listener.onStalled(this);
        }
        return count;
    }

    @Override
    public void onConnectRequest(Info info, byte[] data) {
        if (retired) {
            reject(info, Rejection.NOT_ACCEPTED);
            info.close();
            return;
        }
        try {
            Hello hello = Hello.decode(data);
            LinkFactory links = LinkFactories.forRequest(provider, hello, data, listener::serves);
            ConnectRequest request = new ConnectRequest(this, info, hello, links);
            unsettled.add(request);
            listener.onRequest(request);
        } catch (Hello.Unacceptable e) {
            LOGGER.log(Level.DEBUG, () -> "Rejected " + info.destination() + " at " + address + ": " + e.getMessage());
            // A client that tries a provider which cannot be used here simply falls back, so that is not counted.
            if (e.rejection() != Rejection.PROVIDER && e.rejection() != Rejection.UNREACHABLE) {
                engine.counters().increment(Counter.REJECTIONS);
            }
            reject(info, e.rejection());
            info.close();
        }
    }

    /**
     * Fails the endpoint if its device or its address has gone. Any other error concerns only one client, which gave up
     * or does not speak this protocol.
     */
    @Override
    public void onError(long id, FabricException error, byte[] data) {
        if (id == endpoint.id() && (error.errno() == Errno.NO_DEVICE || error.errno() == Errno.ADDRESS_NOT_AVAILABLE)) {
            onFailure(error);
        } else {
            LOGGER.log(Level.DEBUG, () -> "A connect to " + address + " failed: " + error.getMessage());
        }
    }

    @Override
    protected void onFailure(IOException error) {
        listener.onFailure(this, error);
    }

    /**
     * Sends a rejection to a client. Any thread may call this, as long as the request is unsettled and so keeps the
     * endpoint open.
     */
    void reject(Info request, Rejection reason) {
        endpoint.reject(request, reason.encode());
    }

    /** Forgets a request that was accepted or rejected, which may let a retired endpoint close. Any thread may call. */
    void onSettled(ConnectRequest request) {
        unsettled.remove(request);
        if (retired) {
            engine.execute(listener::closeRetired);
        }
    }

    void tick(long nowNanos) {
        // Do not time out handshakes while a full backlog keeps the queue unread, because a request that has arrived
        // would look like silence. Do so during a stall, since ending them frees descriptors.
        if (handshakes != null && (isStarted() || emptyReads >= MAX_EMPTY_READS)) {
            handshakes.tick(nowNanos);
        }
        emptyReads = 0;
    }

    /** Rejects the requests that have waited for at least this long. */
    void expire(long nowNanos, long ageNanos) {
        for (ConnectRequest request : unsettled) {
            if (request.ageNanos(nowNanos) >= ageNanos) {
                engine.counters().increment(Counter.REJECTIONS);
                request.reject(Rejection.NOT_ACCEPTED);
            }
        }
    }

    /** Stops taking requests. The endpoint stays open until {@link #tryClose} succeeds. */
    void retire() {
        retired = true;
        stop();
    }

    /** Closes the endpoint and returns true, unless a request is unsettled, which another loop may still accept. */
    boolean tryClose() {
        if (!unsettled.isEmpty()) {
            return false;
        }
        retire();
        rejectQueued();
        List<ProviderSocket> leaked = handshakes == null ? List.of() : handshakes.close();
        endpoint.close();
        close();
        fabric.close();
        leaked.forEach(ProviderSocket::close);
        return true;
    }

    /**
     * Rejects the requests that are still in the event queue. Closing it would drop them, and leave their clients
     * waiting.
     */
    private void rejectQueued() {
        try {
            for (int count = 0; count < MAX_REJECTIONS_ON_CLOSE && events.read(this); count++) {
                // Each read calls onConnectRequest, which rejects the request because the endpoint is retired.
            }
        } catch (FabricException e) {
            LOGGER.log(Level.DEBUG, () -> "The listener on " + address + " closes with a broken queue: " + e);
        }
    }
}
