package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.Carrier;
import dev.nettyrdma.carrier.CarrierOwner;
import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.carrier.StreamSink;
import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Rejection;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.epoll.EpollSocketChannel;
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
 * Gets an {@code RdmaChannel} its carrier and its addresses. A client connects, a child accepts what its listener gave it,
 * and the twin of a relay takes over the connection of a channel that has moved.
 */
final class ConnectionSetup {
    /** The channel that is being set up. */
    interface Owner extends CarrierOwner {
        /** Puts the channel on a carrier. The offset is the number of bytes that another channel has written to it. */
        void attach(Carrier carrier, long streamOffset);

        /** Makes the channel active, now that the handshake is over. */
        void activate();
    }

    private final Channel channel;
    private final NettyUnsafe netty;
    private final Owner owner;
    private volatile @Nullable InetSocketAddress localAddress;
    private volatile @Nullable InetSocketAddress remoteAddress;
    private @Nullable PortReservation reservation;
    private @Nullable PendingConnect pendingConnect;

    private volatile @Nullable ConnectRequest request;
    private @Nullable StreamCarrier carrier;

    /** An accepted plain socket, until the channel is registered. */
    private volatile @Nullable EpollSocketChannel socket;

    /** An accepted channel counts as registered only once it is connected, so that it starts out active as on TCP. */
    private @Nullable ChannelPromise registration;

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
    void carryWhenRegistered(EpollSocketChannel socket) {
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

    @Nullable
    InetSocketAddress localAddress() {
        return localAddress;
    }

    @Nullable
    InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    @Nullable
    Provider provider() {
        if (request != null) {
            return request.provider();
        }
        return socket != null ? SocketCarrier.PROVIDER : null;
    }

    boolean isInProgress() {
        return pendingConnect != null || registration != null;
    }

    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {

        if (request != null) {
            accept(request, handler, promise);
            return;
        }
        EpollSocketChannel accepted = socket;
        if (accepted != null) {
            owner.attach(
                    SocketCarrier.accepted(owner, accepted, handler.engine().counters()), 0);
            socket = null;
            owner.activate();
            channel.eventLoop().register(accepted).addListener(registered -> {
                if (registered.isSuccess()) {
                    promise.trySuccess();
                } else {
                    promise.tryFailure(registered.cause());
                }
            });
            return;
        }
        if (carrier != null) {
            carrier.transferTo(owner);
            owner.attach(carrier, carrier.output().takenBytes());
            carrier.configure();
            owner.activate();
        }
        promise.setSuccess();
    }

    private void accept(ConnectRequest request, TransportIoHandler handler, ChannelPromise promise) {
        StreamSink sink = new StreamSink(owner);
        try {
            carrier =
                    new StreamCarrier(sink, request.accept(handler.engine(), sink, sink.window()), channel.eventLoop());
        } catch (ConnectRequest.Withdrawn e) {
            promise.setSuccess(); // A failure would be logged as a warning, and this is routine.
            ChannelTasks.closeQuietly(channel);
            return;
        } catch (IOException e) {
            promise.setFailure(e);
            return;
        }
        registration = promise;
        owner.attach(carrier, 0);
        carrier.configure();
    }

    /** The listener has accepted for this channel, which starts out connected and as if deregistered. */
    void adoptEarly(StreamCarrier accepted) {
        accepted.suspend();
        owner.attach(accepted, 0);
        activate(accepted);
    }

    /** Completes the registration of an accepted channel if its handshake is over, and tells whether it did. */
    boolean finishAccepting() {
        ChannelPromise promise = registration;
        if (promise == null || !requireNonNull(carrier).hasSettled()) {
            return false;
        }
        // A client that has gone meanwhile is a connection that was reset, as it would be on TCP.
        registration = null;
        activate(carrier);
        promise.setSuccess();
        return true;
    }

    private void activate(Carrier connected) {
        InetSocketAddress bound = connected.localAddress();
        if (bound != null) {
            localAddress = bound;
        }
        owner.activate();
    }

    void bind(InetSocketAddress address) throws IOException {
        if (localAddress != null || pendingConnect != null) {
            throw new AlreadyBoundException();
        }
        reservation = new PortReservation(address, owner.config().isReuseAddress());
        localAddress = reservation.address();
    }

    /** Starts a connect. Asking for the handler fails if the channel is not registered. */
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
            if (local != null) {
                bind(Addresses.resolved(local));
            }
            // For port 0 the provider may as well choose: nobody has been told which port was reserved.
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
                    connected -> onConnected(connected, destination, promise));
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
            return;
        }
        pendingConnect = started;
        started.start();
    }

    private void onConnected(Carrier connected, InetSocketAddress remote, ChannelPromise promise) {
        pendingConnect = null;
        remoteAddress = remote;
        owner.attach(connected, 0);
        connected.configure();
        activate(connected);
        boolean wanted = promise.trySuccess() || promise.isVoid();
        channel.pipeline().fireChannelActive();
        if (!wanted) {
            ChannelTasks.closeQuietly(channel);
        }
    }

    void close() {
        releasePort();
        cancelConnect();
        EpollSocketChannel accepted = socket;
        if (accepted != null) {
            accepted.unsafe().closeForcibly();
        }
        if (request != null) {
            request.reject(Rejection.NOT_ACCEPTED);
        }
        ChannelPromise promise = registration;
        registration = null;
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
