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
import dev.nettyrdma.loop.MovablePoller;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetAddress;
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
final class ListeningEndpoint extends MovablePoller implements EventQueue.Handler {
    private static final System.Logger LOGGER = System.getLogger(ListeningEndpoint.class.getName());
    private static final int MAX_EVENTS_PER_READ = 16;
    private static final int MAX_REJECTIONS_ON_CLOSE = 10_000;

    /** After this many reads in a row that changed nothing, with no tick between, the provider is taken to be stalled. */
    private static final int MAX_EMPTY_READS = 1000;

    private final Listener listener;
    private final MsgProvider provider;
    private final Fabric fabric;
    private final EventQueue events;
    private final PassiveEndpoint endpoint;
    private final InetAddress host;
    private final InetSocketAddress address;

    /** The requests that still need this endpoint, whether they are in the backlog or on their way to another loop. */
    private final Set<ConnectRequest> unsettled = ConcurrentHashMap.newKeySet();

    private final @Nullable HandshakeLimiter handshakes;
    private volatile boolean retired;
    private int emptyReads;
    private int readsSinceRetired;

    private ListeningEndpoint(
            Listener listener,
            MsgProvider provider,
            Fabric fabric,
            EventQueue events,
            PassiveEndpoint endpoint,
            InetAddress host,
            InetSocketAddress address,
            int backlog) {
        super(events);
        this.listener = listener;
        this.provider = provider;
        this.fabric = fabric;
        this.events = events;
        this.endpoint = endpoint;
        this.host = host;
        this.address = address;
        handshakes = provider.waitsOnAcceptedSockets() ? new HandshakeLimiter(listener, events, backlog) : null;
    }

    /**
     * Starts listening.
     *
     * @param host what to bind, which for a wildcard need not be of the address's IP version
     * @param address the listener's address, which gives the port
     */
    static ListeningEndpoint open(
            Listener listener, MsgProvider provider, InetAddress host, InetSocketAddress address, int backlog)
            throws IOException {
        try (Info template = Catalog.template(provider);
                Rollback rollback = new Rollback()) {
            provider.checkListenAddress(host);
            Info info = template.source(new InetSocketAddress(host, address.getPort()));
            if (host instanceof Inet6Address && host.isAnyLocalAddress()) {
                info = provider.allowBothIpVersions(info);
            }
            Fabric fabric = rollback.add(Fabric.open(info));
            EventQueue events = rollback.add(fabric.openEventQueue());
            PassiveEndpoint endpoint = rollback.add(fabric.openPassiveEndpoint(info));
            endpoint.listen(events, backlog);
            InetSocketAddress bound = endpoint.localAddress();
            InetSocketAddress resolved =
                    bound == null ? address : new InetSocketAddress(address.getAddress(), bound.getPort());
            ListeningEndpoint opened =
                    new ListeningEndpoint(listener, provider, fabric, events, endpoint, host, resolved, backlog);
            opened.attach(listener.engine());
            opened.start();
            return rollback.commit(opened);
        } catch (FabricException e) {
            throw provider.explainBindFailure(e, address.getAddress());
        }
    }

    /** Returns the address that a client has dialled if this is an endpoint of a {@link LocalEntrance}, and otherwise null. */
    @Nullable
    InetSocketAddress dialledBy(@Nullable InetSocketAddress client) {
        return listener.hasEntranceOver(provider) ? LocalEntrance.dialledBy(client, listener.address()) : null;
    }

    void attach(Engine engine) {
        attach(engine, engine.eventQueues());
    }

    MsgProvider provider() {
        return provider;
    }

    InetAddress host() {
        return host;
    }

    InetSocketAddress address() {
        return address;
    }

    @Override
    protected int read() throws FabricException {
        int count = 0;
        while (count < MAX_EVENTS_PER_READ && isStarted() && readOne()) {
            count++;
        }
        if (emptyReads >= MAX_EMPTY_READS && handshakes != null && handshakes.look()) {
            emptyReads = 0;
        } else if (emptyReads >= MAX_EMPTY_READS) {
            // When the process is out of descriptors, tcp fails to accept and reports no error. The listening socket
            // stays readable, so the loop would spin. Stop reading until the listener's next tick.
            stop();
            listener.onStalled(this);
        }
        return count;
    }

    private boolean readOne() throws FabricException {
        boolean found = events.read(this);
        boolean socketsChanged = handshakes != null && handshakes.afterRead(!found);
        emptyReads = found || socketsChanged ? 0 : emptyReads + 1;
        return found;
    }

    /** Arms the queue. On tcp 1.17 that reads the sockets too, as a read of the queue does. */
    @Override
    protected boolean tryArm() throws FabricException {
        boolean armed = super.tryArm();
        if (handshakes != null && handshakes.afterRead(false)) {
            emptyReads = 0;
            return false; // Only a read can show whether a socket that has gone left a request in the queue.
        }
        return armed;
    }

    @Override
    public void onConnectRequest(Info info, byte[] data) {
        if (handshakes != null) {
            handshakes.onRequest(info.destination());
        }
        if (retired) {
            reject(info, Rejection.NOT_ACCEPTED);
            info.close();
            return;
        }
        try {
            Hello hello = Hello.decode(data);
            ConnectRequest request = listener.admission().check(this, info, hello, data);
            unsettled.add(request);
            if (!hello.has(Hello.JOIN)) {
                listener.onRequest(request);
            } else if (!ServerMover.admit(request, data)) {
                listener.count(Counter.REFUSED_JOINS);
                request.reject(Rejection.TICKET);
            }
        } catch (Hello.Unacceptable e) {
            LOGGER.log(Level.DEBUG, () -> "Rejected " + info.destination() + " at " + address + ": " + e.getMessage());
            // A client that tries a provider which cannot be used here simply falls back, so that is not counted.
            if (e.rejection() == Rejection.MALFORMED || e.rejection() == Rejection.VERSION) {
                listener.count(Counter.REJECTIONS);
            }
            reject(info, e.rejection());
            info.close();
        } catch (RuntimeException e) {
            // Only this client is lost. Passing the exception on would leak its request, and hold up the others.
            LOGGER.log(Level.ERROR, "Rejecting a client of " + address + " after an unexpected exception", e);
            listener.count(Counter.REJECTIONS);
            reject(info, Rejection.NOT_ACCEPTED);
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
            listener.notifyLater();
        }
    }

    void tick(long nowNanos) {
        // Do not time out handshakes while a full backlog keeps the queue unread, because a request that has arrived
        // would look like silence. Do so during a stall, since ending them frees descriptors.
        if (handshakes != null && (isStarted() || emptyReads >= MAX_EMPTY_READS)) {
            handshakes.tick(nowNanos);
            if (handshakes.awaitsRead()) {
                activate();
            }
        }
        emptyReads = 0;
    }

    /** Has the requests rejected that have waited for at least this long. */
    void expire(long nowNanos, long ageNanos) {
        for (ConnectRequest request : unsettled) {
            if (request.ageNanos(nowNanos) >= ageNanos) {
                listener.addChore(() -> expire(request));
            }
        }
    }

    private void expire(ConnectRequest request) {
        if (unsettled.contains(request)) {
            listener.count(Counter.REJECTIONS);
            request.reject(Rejection.NOT_ACCEPTED);
        }
    }

    /** Stops taking requests. The endpoint stays open until {@link #tryClose} succeeds. */
    void retire() {
        retired = true;
        detach();
    }

    /**
     * Closes a retired endpoint and returns true, unless a request is unsettled, which another loop may still accept, or
     * more are queued than one turn should reject. The listener is notified when it is worth trying again.
     */
    boolean tryClose() {
        if (!unsettled.isEmpty()) {
            return false;
        }
        if (!rejectQueued()) {
            listener.notifyLater();
            return false;
        }
        List<ProviderSocket> leaked = handshakes == null ? List.of() : handshakes.close();
        endpoint.close();
        closeQueue();
        fabric.close();
        leaked.forEach(socket -> listener.addChore(socket::close));
        return true;
    }

    /** Rejects every request, and closes the endpoint before it returns. */
    void closeNow() {
        retire();
        do {
            unsettled.forEach(this::expire);
        } while (!tryClose());
    }

    /**
     * Rejects a batch of the requests that are still in the event queue, and returns true if that was the last. Closing
     * the queue would drop them, and leave their clients waiting.
     */
    private boolean rejectQueued() {
        try {
            for (int count = 0; count < Chores.BATCH; count++) {
                // The read calls onConnectRequest, which rejects the request because the endpoint is retired.
                if (readsSinceRetired++ >= MAX_REJECTIONS_ON_CLOSE || !events.read(this)) {
                    return true;
                }
            }
            return false;
        } catch (FabricException e) {
            LOGGER.log(Level.DEBUG, () -> "The listener on " + address + " closes with a broken queue: " + e);
            return true;
        }
    }
}
