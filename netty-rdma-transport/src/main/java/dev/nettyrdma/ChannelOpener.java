package dev.nettyrdma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.stream.Rejection;
import io.netty.channel.ChannelPromise;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import org.jspecify.annotations.Nullable;

/** How an {@link RdmaChannel} gets its carrier and its addresses: by connecting, by accepting, or from its twin. */
final class ChannelOpener {
    private final RdmaChannel channel;
    private volatile @Nullable InetSocketAddress localAddress;
    private volatile @Nullable InetSocketAddress remoteAddress;

    private @Nullable RdmaIoHandler handler;
    private @Nullable PortReservation reservation;
    private @Nullable ChannelConnector connector;

    private final @Nullable ConnectRequest request;
    private @Nullable StreamCarrier carrier;

    /** An accepted plain socket, until the channel is registered. */
    private volatile @Nullable EpollSocketChannel socket;

    /** An accepted channel counts as registered only once it is connected, so that it starts out active as on TCP. */
    private @Nullable ChannelPromise registration;

    ChannelOpener(RdmaChannel channel) {
        this.channel = channel;
        request = null;
    }

    ChannelOpener(RdmaChannel channel, ConnectRequest request) {
        this.channel = channel;
        this.request = request;
        localAddress = request.localAddress();
        remoteAddress = request.remoteAddress();
    }

    ChannelOpener(RdmaChannel channel, EpollSocketChannel socket) {
        this(channel);
        this.socket = socket;
        localAddress = socket.localAddress();
        remoteAddress = socket.remoteAddress();
    }

    ChannelOpener(RdmaChannel twin, StreamCarrier carrier, RdmaChannel original) {
        this(twin);
        this.carrier = carrier;
        localAddress = original.localAddress();
        remoteAddress = original.remoteAddress();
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
    String provider() {
        if (request != null) {
            return request.provider().toString();
        }
        return socket != null ? Providers.SOCKET.toString() : null;
    }

    boolean isOpening() {
        return connector != null || registration != null;
    }

    void onRegistered(RdmaIoHandler handler, ChannelPromise promise) {
        this.handler = handler;
        if (request != null) {
            accept(request, handler, promise);
            return;
        }
        EpollSocketChannel accepted = socket;
        if (accepted != null) {
            channel.attach(
                    SocketCarriers.carry(channel, accepted, handler.engine().counters(), true), 0);
            socket = null;
            channel.activate();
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
            carrier.transferTo(channel);
            channel.attach(carrier, carrier.takenBytes());
            carrier.configure();
            channel.activate();
        }
        promise.setSuccess();
    }

    private void accept(ConnectRequest request, RdmaIoHandler handler, ChannelPromise promise) {
        StreamCarrier.Reader reader = new StreamCarrier.Reader(channel);
        try {
            carrier = new StreamCarrier(
                    reader, request.accept(handler.engine(), reader, reader.window()), channel.eventLoop());
        } catch (ConnectRequest.Withdrawn e) {
            promise.setSuccess(); // A failure would be logged as a warning, and this is routine.
            channel.closeQuietly();
            return;
        } catch (IOException e) {
            promise.setFailure(e);
            return;
        }
        registration = promise;
        channel.attach(carrier, 0);
        carrier.configure();
    }

    /** The listener has accepted for this channel, which starts out connected and as if deregistered. */
    void adoptEarly(StreamCarrier accepted) {
        accepted.suspend();
        channel.attach(accepted, 0);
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
        channel.activate();
    }

    void bind(InetSocketAddress address) throws IOException {
        if (localAddress != null || connector != null) {
            throw new AlreadyBoundException();
        }
        reservation = new PortReservation(address, channel.config().isReuseAddress());
        localAddress = reservation.address();
    }

    void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
        ChannelConnector started;
        try {
            if (remoteAddress != null) {
                throw new AlreadyConnectedException();
            }
            if (connector != null) {
                throw new ConnectionPendingException();
            }
            if (handler == null) {
                throw new IllegalStateException("the channel is not registered to an event loop");
            }
            InetSocketAddress destination = Addresses.destination(remote);
            if (local != null) {
                bind(Addresses.resolved(local));
            }
            // For port 0 the provider may as well choose: nobody has been told which port was reserved.
            InetSocketAddress source = local instanceof InetSocketAddress given ? given : localAddress;
            releasePort();
            started = new ChannelConnector(channel, this, handler, destination, source, promise);
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
            return;
        }
        connector = started;
        started.start();
    }

    void onConnected(Carrier connected, InetSocketAddress remote, ChannelPromise promise) {
        connector = null;
        remoteAddress = remote;
        channel.attach(connected, 0);
        connected.configure();
        activate(connected);
        boolean wanted = promise.trySuccess() || promise.isVoid();
        channel.pipeline().fireChannelActive();
        if (!wanted) {
            channel.closeQuietly();
        }
    }

    /** A connect cannot follow its channel to another loop. */
    void onDeregistered() {
        handler = null;
        cancelConnect();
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

    private void cancelConnect() {
        ChannelConnector cancelled = connector;
        connector = null;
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
