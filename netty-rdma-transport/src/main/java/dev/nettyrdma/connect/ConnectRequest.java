package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.path.Tickets;
import dev.nettyrdma.provider.AddressMap;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import dev.nettyrdma.stream.Sink;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A client's connection request ({@code FI_CONNREQ}) that the server has yet to accept or reject.
 *
 * <p>The request arrives on the listener's loop, but is usually accepted on the loop of the child channel, while the
 * listener may be rejecting it because it has expired or the listener is closing. The request's lock makes sure that it
 * is settled exactly once. The listening endpoint stays open until then, since accepting and rejecting both need it.
 */
public final class ConnectRequest {
    private final ListeningEndpoint listener;
    private final Info info;
    private final Hello hello;
    private final LinkFactory links;
    private final AddressMap addressMap;
    private final MoveTerms.@Nullable OfServer terms;

    /** The client's address on this link. */
    private final @Nullable InetSocketAddress linkAddress;

    private final @Nullable InetSocketAddress localAddress;
    private final long arrivalNanos = System.nanoTime();
    private boolean settled;

    ConnectRequest(
            ListeningEndpoint listener,
            Info info,
            Hello hello,
            LinkFactory links,
            AddressMap addressMap,
            MoveTerms.@Nullable OfServer terms) {
        this.addressMap = addressMap;
        this.terms = terms;
        this.links = links;
        this.listener = listener;
        this.info = info;
        this.hello = hello;
        linkAddress = info.destination();
        localAddress = listener.provider().reportsDialledAddress() ? info.source() : listener.address();
    }

    /** Says that the client went away, or the listener rejected the request, before it could be accepted. */
    public static final class Withdrawn extends SocketException {
        Withdrawn(String reason) {
            super("Connection reset: " + reason);
        }
    }

    /**
     * Accepts the request on the calling loop, which then owns the connection. The request is settled even if this
     * fails.
     *
     * @param engine the calling loop's engine
     * @param window how many received bytes may wait for the reader
     * @return a connection whose handshake is still in progress, and whose observer is told when that ends
     * @throws Withdrawn if the client has gone, or the request was already settled
     */
    public synchronized Connection accept(Engine engine, Sink sink, int window) throws IOException {
        Connection connection =
                open(engine, (domain, endpoint, prepared) -> new Connection(domain, endpoint, prepared, sink, window));
        InetSocketAddress dialled = isMapped() ? localAddress() : listener.dialledBy(linkAddress);
        answer(() -> connection.accept(hello, linkAddress, dialled, terms));
        return connection;
    }

    /**
     * Accepts a join on the loop of its stream. The request is settled even if this fails.
     *
     * @param onOpened is given the new link, which the caller must close if this fails
     */
    synchronized void acceptJoin(Mover mover, Tickets.Ticket ticket, Consumer<PathLink> onOpened) throws IOException {
        Mover.NewLink added =
                open(mover.connection.engine(), (domain, endpoint, prepared) -> mover.addLink(domain, endpoint));
        onOpened.accept(added.link());
        added.link().expect(linkAddress, data -> added.link().leg.onConnected(hello));
        answer(() -> added.endpoint().accept(ticket.answer(added.hello().answering(hello))));
    }

    /** Makes something of the request's endpoint, which it takes over. */
    private interface Opener<T> {
        T open(LoopDomain domain, Endpoint endpoint, LinkFactory.Prepared links) throws IOException;
    }

    /** Sends the answer on that endpoint. */
    private interface Answer {
        void send() throws IOException;
    }

    /** Takes the first step of an accept, which settles the request if it fails. */
    private <T> T open(Engine engine, Opener<T> opener) throws IOException {
        if (settled) {
            throw new Withdrawn("the listener closed, or the channel was not registered in time");
        }
        try {
            LoopDomain domain =
                    LoopDomain.findOrOpen(engine, listener.provider(), info.queueDepth(Geometry.DEFAULT.queueDepth()));
            domain.checkRoom();
            LinkFactory.Prepared prepared = links.prepare(engine);
            return opener.open(domain, domain.domain().openEndpoint(info), prepared);
        } catch (IOException | RuntimeException e) {
            reject(Rejection.RESOURCES);
            if (e instanceof FabricException error) {
                // On verbs, EINVAL means that no queue pair can be made because the client has given up.
                throw error.errno() == Errno.INVALID ? new Withdrawn(e.toString()) : Diagnosis.ofSetUp(error);
            }
            throw e;
        }
    }

    /** Takes the second step, and settles the request. */
    private void answer(Answer answer) throws Withdrawn {
        try {
            answer.send();
        } catch (IOException e) {
            reject(Rejection.NOT_ACCEPTED);
            throw new Withdrawn(String.valueOf(e.getMessage()));
        }
        settle();
    }

    /** Rejects the request, unless it is already settled. Any thread may call this. */
    public synchronized void reject(Rejection reason) {
        if (!settled) {
            listener.reject(info, reason);
            settle();
        }
    }

    private void settle() {
        settled = true;
        info.close();
        listener.onSettled(this);
    }

    long ageNanos(long nowNanos) {
        return nowNanos - arrivalNanos;
    }

    /** Returns the provider that will carry the frames, which need not be the one that the request arrived over. */
    public Provider provider() {
        return links.provider();
    }

    /** Returns the address on the fabric at which the request has arrived, or null if it came over tcp. */
    @Nullable
    InetSocketAddress fabricAddress() {
        return listener.provider().usesVerbsDevice() ? localAddress : null;
    }

    /** Tells whether a join has come a way that its stream may take. Another listener of the process may allow more. */
    boolean isWithin(MoveTerms.OfServer streamTerms) {
        InetSocketAddress arrival = fabricAddress();
        return arrival == null
                ? listener.address().equals(streamTerms.tcpListener())
                : streamTerms.settings().devices().whyNot(info.domainName(), arrival.getAddress()) == null;
    }

    /** Tells whether the client's application has dialled the ordinary twin of the address that the request came to. */
    private boolean isMapped() {
        return hello.has(Hello.MAPPED);
    }

    public @Nullable InetSocketAddress remoteAddress() {
        return isMapped() && linkAddress != null ? addressMap.ordinaryOf(linkAddress) : linkAddress;
    }

    /**
     * Returns the address that the client connected to, as far as it is known yet. On tcp this is the listener's
     * address, which may be a wildcard; {@link Connection#localAddress} has the exact one after the accept.
     */
    public @Nullable InetSocketAddress localAddress() {
        if (isMapped() && localAddress != null) {
            return addressMap.ordinaryOf(localAddress);
        }
        InetSocketAddress dialled = listener.dialledBy(linkAddress);
        return dialled != null ? dialled : localAddress;
    }
}
