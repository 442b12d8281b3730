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

/** One provider's part of a {@link Listener}. It has a fabric and an event queue of its own, which close with it. */
final class ListeningEndpoint extends Poller implements EventQueue.Handler {
    private static final System.Logger LOGGER = System.getLogger(ListeningEndpoint.class.getName());
    private static final int BATCH = 16;
    private static final int MAX_REJECTIONS_ON_CLOSE = 10_000;
    private static final int MAX_FRUITLESS_READS = 10_000;

    private final Engine engine;
    private final Listener listener;
    private final MsgProvider provider;
    private final Fabric fabric;
    private final EventQueue events;
    private final PassiveEndpoint endpoint;
    private final InetSocketAddress address;
    private final Set<ConnectRequest> unsettled = ConcurrentHashMap.newKeySet();
    private final @Nullable HandshakeLimiter handshakes;
    private volatile boolean retired;
    private int fruitlessReads;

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
        while (count < BATCH && isStarted() && events.read(this)) {
            count++;
        }
        fruitlessReads = count > 0 ? 0 : fruitlessReads + 1;
        if (fruitlessReads >= MAX_FRUITLESS_READS) {
            // Out of descriptors, tcp fails to accept and says nothing. The next tick starts this again.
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
            if (e.rejection() != Rejection.PROVIDER && e.rejection() != Rejection.UNREACHABLE) { // Those are routine.
                engine.counters().increment(Counter.REJECTIONS);
            }
            reject(info, e.rejection());
            info.close();
        }
    }

    /** Most errors here concern one client, which gave up or was no client of ours. */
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

    /** For any thread, while the request is unsettled. */
    void reject(Info request, Rejection reason) {
        endpoint.reject(request, reason.encode());
    }

    /** For any thread. */
    void onSettled(ConnectRequest request) {
        unsettled.remove(request);
        if (retired) {
            engine.execute(listener::closeRetired);
        }
    }

    void tick(long nowNanos) {
        // While a full backlog keeps the queue unread, a request that has arrived looks like silence.
        if (handshakes != null && (isStarted() || fruitlessReads >= MAX_FRUITLESS_READS)) {
            handshakes.tick(nowNanos);
        }
        fruitlessReads = 0;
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

    /** Takes no more requests. */
    void retire() {
        retired = true;
        stop();
    }

    /** Closes, unless another loop may still accept a request, and tells which. */
    boolean tryClose() {
        if (!unsettled.isEmpty()) {
            return false;
        }
        retire();
        rejectQueued();
        List<ProviderSocket> forgotten = handshakes == null ? List.of() : handshakes.close();
        endpoint.close();
        close();
        fabric.close();
        forgotten.forEach(ProviderSocket::close);
        return true;
    }

    /** Closing the queue would drop its requests, and leave their clients waiting. */
    private void rejectQueued() {
        try {
            for (int count = 0; count < MAX_REJECTIONS_ON_CLOSE && events.read(this); count++) {
                // The condition rejects.
            }
        } catch (FabricException e) {
            LOGGER.log(Level.DEBUG, () -> "The listener on " + address + " closes with a broken queue: " + e);
        }
    }
}
