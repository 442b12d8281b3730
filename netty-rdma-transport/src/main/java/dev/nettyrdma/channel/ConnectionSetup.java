package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.Carrier;
import dev.nettyrdma.carrier.CarrierOwner;
import dev.nettyrdma.carrier.PlainSockets;
import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.carrier.StreamSink;
import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Rejection;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives an {@code RdmaChannel} its carrier and its addresses. There are three cases: a client connects, a child accepts
 * the request or socket that its listener gave it, and the twin of a relay takes over the connection of a channel that
 * has moved.
 *
 * <p>A child or a twin is prepared by the loop that creates it, before it is registered. From then on this belongs to
 * the channel's loop, except that any thread may read the addresses and the provider.
 */
final class ConnectionSetup {
    /** The channel that is being set up. */
    interface Owner extends CarrierOwner {
        /**
         * Gives the channel its carrier.
         *
         * @param streamOffset how many bytes have been written to the carrier already, which is 0 except for a twin
         */
        void attach(Carrier carrier, long streamOffset);

        /** Makes the channel active, now that the handshake is over. */
        void activate();

        /** Makes the channel active on a plain socket, which takes the place of a carrier. */
        void activateOn(SocketCarrier socket);
    }

    private final Channel channel;
    private final NettyUnsafe netty;
    private final Owner owner;
    private final ConnectionReport report = new ConnectionReport(this);

    private volatile @Nullable InetSocketAddress localAddress;
    private volatile @Nullable InetSocketAddress remoteAddress;
    private @Nullable PortReservation reservation;
    private @Nullable PendingConnect pendingConnect;

    /** The client's request, if this channel is a child that is to accept one. */
    private volatile @Nullable ConnectRequest request;

    /** The connection that a child has accepted, or that a twin is to take over. */
    private @Nullable StreamCarrier carrier;

    /** An accepted plain socket, until the channel is registered. */
    private volatile @Nullable SocketChannel socket;

    /**
     * The promise of a child's registration, while its handshake is in progress. It is completed only afterwards, so
     * that the child is active from the moment that it counts as registered, as on TCP.
     */
    private @Nullable ChannelPromise registrationPromise;

    ConnectionSetup(Channel channel, NettyUnsafe netty, Owner owner) {
        this.channel = channel;
        this.netty = netty;
        this.owner = owner;
    }

    /** Makes a new channel the child for a client's request, which it accepts on the loop that it is registered with. */
    void acceptWhenRegistered(ConnectRequest request) {
        this.request = request;
        localAddress = request.localAddress();
        remoteAddress = request.remoteAddress();
    }

    /** Makes a new channel the child for a plain socket, which is registered together with it. */
    void adoptSocketWhenRegistered(SocketChannel socket) {
        this.socket = socket;
        localAddress = socket.localAddress();
        remoteAddress = socket.remoteAddress();
    }

    /** Makes a new channel the twin of one that has left its connection's loop. */
    void takeOverWhenRegistered(StreamCarrier carrier, ConnectionSetup original) {
        this.carrier = carrier;
        localAddress = original.localAddress;
        remoteAddress = original.remoteAddress;
    }

    ConnectionReport report() {
        return report;
    }

    @Nullable
    InetSocketAddress localAddress() {
        return localAddress;
    }

    @Nullable
    InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    /** Returns the provider of a child that has no carrier yet, or null if this channel is not such a child. */
    @Nullable
    Provider provider() {
        if (request != null) {
            return request.provider();
        }
        return socket != null ? SocketCarrier.PROVIDER : null;
    }

    /** Tells whether a connect, or the handshake of an accept, has started and not finished. */
    boolean isInProgress() {
        return pendingConnect != null || registrationPromise != null;
    }

    /** Finishes the registration of a channel that has no carrier yet. A child or a twin gets its carrier here. */
    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {
        ConnectRequest waiting = request;
        if (waiting != null) {
            registrationPromise = promise;
            handler.engine().pacer().run(() -> accept(waiting, handler));
            return;
        }
        SocketChannel accepted = socket;
        if (accepted != null) {
            adopt(accepted, handler, promise);
            return;
        }
        if (carrier != null) {
            carrier.transferTo(owner);
            owner.attach(carrier, carrier.output().takenBytes());
            carrier.configure();
            owner.activate();
        } else if (SocketCarrier.isOnlyProvider(
                handler.rulesFor(owner.config().options()).all())) {
            owner.config().useNettyAllocator();
        }
        promise.setSuccess();
    }

    private void adopt(SocketChannel accepted, TransportIoHandler handler, ChannelPromise promise) {
        SocketCarrier adopted;
        try {
            adopted = SocketCarrier.accepted(
                    channel, accepted, handler.sockets(), handler.engine().counters());
        } catch (RuntimeException e) {
            promise.setFailure(e);
            return;
        }
        channel.eventLoop().register(accepted).addListener(registered -> {
            if (registered.isSuccess() && channel.isOpen()) {
                report.open(adopted);
                owner.activateOn(adopted);
                socket = null;
                promise.trySuccess();
            } else {
                promise.tryFailure(registered.isSuccess() ? new ClosedChannelException() : registered.cause());
            }
        });
    }

    private void accept(ConnectRequest request, TransportIoHandler handler) {
        ChannelPromise promise = registrationPromise;
        if (promise == null) {
            return; // The channel was closed while the accept waited for its turn.
        }
        registrationPromise = null;
        StreamSink sink = new StreamSink(owner);
        try {
            carrier =
                    new StreamCarrier(sink, request.accept(handler.engine(), sink, sink.window()), channel.eventLoop());
        } catch (ConnectRequest.Withdrawn e) {
            // A withdrawn request is routine, and a failed registration would be logged as a warning.
            promise.setSuccess();
            ChannelTasks.closeQuietly(channel);
            return;
        } catch (IOException | RuntimeException e) {
            promise.setFailure(e);
            return;
        }
        registrationPromise = promise;
        owner.attach(carrier, 0);
        carrier.configure();
    }

    /**
     * Gives a new child the connection that the {@link FabricAcceptor} has accepted early for it. The child starts out like a
     * connected channel that has been deregistered, so its first registration resumes the carrier or sets up a relay.
     */
    void adoptEarlyConnection(StreamCarrier accepted) {
        accepted.suspend();
        owner.attach(accepted, 0);
        activate(accepted);
    }

    /** Completes the registration of an accepted channel if its handshake is over, and tells whether it is active. */
    boolean finishAccepting() {
        ChannelPromise promise = registrationPromise;
        if (promise == null || !requireNonNull(carrier).isHandshakeDone()) {
            return false;
        }
        registrationPromise = null;
        if (!carrier.isEstablished()) {
            // The client never connected, and may have fallen back to another provider. So no handler sees a reset.
            promise.setSuccess();
            ChannelTasks.closeQuietly(channel);
            return false;
        }
        activate(carrier);
        promise.setSuccess();
        return true;
    }

    private void activate(StreamCarrier connected) {
        InetSocketAddress bound = connected.localAddress();
        if (bound != null) {
            localAddress = bound;
        }
        report.open(connected);
        owner.activate();
    }

    /** Binds a client before it connects, by reserving the port. */
    void bind(SocketAddress address, PlainSockets sockets) throws IOException {
        InetSocketAddress local = Addresses.local(address, sockets);
        if (localAddress != null || pendingConnect != null) {
            throw new AlreadyBoundException();
        }
        reservation = new PortReservation(
                local,
                owner.config().isReuseAddress(),
                owner.config().socketOptions().sharesPort());
        localAddress = reservation.address();
    }

    /**
     * Starts a connect, and reports any failure through the promise.
     *
     * @param registeredHandler returns the handler of the channel's loop, and throws if the channel is not registered
     */
    void connect(
            Supplier<TransportIoHandler> registeredHandler,
            SocketAddress remote,
            @Nullable SocketAddress local,
            ChannelPromise promise) {
        PendingConnect started;
        try {
            if (remoteAddress != null) {
                throw new AlreadyConnectedException();
            }
            if (pendingConnect != null) {
                throw new ConnectionPendingException();
            }
            TransportIoHandler handler = registeredHandler.get();
            InetSocketAddress destination = Addresses.destination(remote);
            // A socket's own options, such as IP_TRANSPARENT, can allow a bind that a reservation would be refused.
            if (local != null
                    && localAddress == null
                    && owner.config().socketOptions().isAnySet()) {
                local = Addresses.local(local, handler.sockets());
            } else if (local != null) {
                bind(local, handler.sockets());
            }
            // If this call asked for port 0, the provider gets port 0 too and picks its own, because nobody has seen
            // the reserved port. After an earlier bind, the reserved port must be used.
            InetSocketAddress source = local instanceof InetSocketAddress given ? given : localAddress;
            releasePort();
            started = new PendingConnect(
                    channel,
                    netty,
                    owner,
                    handler,
                    destination,
                    source,
                    promise,
                    connected -> onConnected(connected, destination, promise),
                    connected -> onConnected(connected, destination, promise));
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
            return;
        }
        pendingConnect = started;
        started.start();
    }

    private void onConnected(StreamCarrier connected, InetSocketAddress remote, ChannelPromise promise) {
        endConnect(remote);
        owner.config().socketOptions().closeSpare();
        owner.config().useRegisteredAllocator();
        owner.attach(connected, 0);
        connected.configure();
        activate(connected);
        finishConnect(promise);
    }

    private void onConnected(SocketCarrier connected, InetSocketAddress remote, ChannelPromise promise) {
        endConnect(remote);
        localAddress = connected.localAddress();
        report.open(connected);
        owner.activateOn(connected);
        finishConnect(promise);
    }

    private void endConnect(InetSocketAddress remote) {
        String whyNotFirst = requireNonNull(pendingConnect).whyNotFirst();
        report.setWhyNotFirst(() -> whyNotFirst);
        pendingConnect = null;
        remoteAddress = remote;
    }

    private void finishConnect(ChannelPromise promise) {
        boolean wanted = promise.trySuccess() || promise.isVoid();
        channel.pipeline().fireChannelActive();
        if (!wanted) {
            ChannelTasks.closeQuietly(channel);
        }
    }

    /** Releases whatever an unfinished setup holds, and fails a pending connect or registration. */
    void close() {
        releasePort();
        cancelConnect();
        owner.config().socketOptions().closeSpare();
        SocketChannel accepted = socket;
        if (accepted != null) {
            accepted.unsafe().closeForcibly();
        }
        if (request != null) {
            request.reject(Rejection.NOT_ACCEPTED);
        }
        ChannelPromise promise = registrationPromise;
        registrationPromise = null;
        if (promise != null) {
            promise.tryFailure(new ClosedChannelException());
        }
    }

    void cancelConnect() {
        PendingConnect cancelled = pendingConnect;
        pendingConnect = null;
        if (cancelled != null) {
            cancelled.cancel();
        }
    }

    private void releasePort() {
        if (reservation != null) {
            reservation.close();
            reservation = null;
        }
    }
}
