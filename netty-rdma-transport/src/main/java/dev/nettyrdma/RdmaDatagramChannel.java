package dev.nettyrdma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.datagram.DatagramCatalog;
import dev.nettyrdma.datagram.DatagramPort;
import dev.nettyrdma.loop.LoopTasks;
import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.AddressedEnvelope;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.DatagramChannelConfig;
import io.netty.channel.socket.DatagramPacket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DatagramChannel} over verbs' unreliable datagrams, and over libfabric's {@code udp} provider where either end
 * has no device. Its peers must be channels of this class. As with UDP, a datagram may be lost after its write has
 * succeeded.
 */
public final class RdmaDatagramChannel extends AbstractChannel implements UnicastChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(true, 16);
    private static final InetAddress BROADCAST = InetAddress.ofLiteral("255.255.255.255");

    private final RdmaDatagramChannelConfig config = new RdmaDatagramChannelConfig(this);
    private final ReadInterest interest = new ReadInterest();
    private final CompletableFuture<Void> portFreed = new CompletableFuture<>();
    private volatile boolean open = true;
    private volatile @Nullable DatagramPort port;
    private volatile @Nullable EventLoop home;
    private volatile @Nullable InetSocketAddress localAddress;
    private volatile @Nullable InetSocketAddress remoteAddress;
    private @Nullable IoRegistration registration;

    /** Makes a channel. */
    public RdmaDatagramChannel() {
        super(null);
    }

    /** Returns {@code "verbs"} if the channel has a device, else {@code "udp"}, or null before it is bound. */
    public @Nullable String provider() {
        DatagramPort current = port;
        return current == null ? null : current.provider();
    }

    /** Returns the most bytes that a datagram from this channel can carry, or 0 before it is bound. */
    public int maxPayloadSize() {
        DatagramPort current = port;
        return current == null ? 0 : current.maxPayload();
    }

    @Override
    public DatagramChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && port != null;
    }

    @Override
    public boolean isConnected() {
        return remoteAddress != null;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return localAddress;
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return localAddress;
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remoteAddress;
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandle.isServedBy(loop) && (home == null || home == loop);
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Io();
    }

    /** Netty binds on the loop and at once, so whatever could block there is done now, on another thread. */
    @Override
    protected void doRegister(ChannelPromise promise) {
        EventLoop loop = eventLoop();
        DatagramCatalog.prepare().whenComplete((ignored, error) -> {
            if (!LoopTasks.later(loop, () -> finishRegistering(loop, promise))) {
                promise.tryFailure(new ClosedChannelException());
            }
        });
    }

    private void finishRegistering(EventLoop loop, ChannelPromise promise) {
        if (!open) {
            promise.tryFailure(new ClosedChannelException());
            return;
        }
        ((Io) unsafe()).registerWith(loop, promise, current -> {
            registration = current;
            promise.setSuccess();
            notifyLater();
        });
    }

    @Override
    protected void doDeregister() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        if (port != null) {
            throw new AlreadyBoundException();
        }
        if (registration == null) {
            throw new IllegalStateException("the channel is not registered to an event loop");
        }
        RdmaIoHandler handler = registration.attachment();
        DatagramPort bound = new DatagramPort(
                handler.engine(),
                config.options.providersOr(handler.config()),
                unicast(Addresses.resolved(address)),
                (Io) unsafe());
        home = eventLoop();
        localAddress = bound.address();
        port = bound;
    }

    private static InetSocketAddress unicast(InetSocketAddress address) {
        if (address.getAddress().isMulticastAddress() || address.getAddress().equals(BROADCAST)) {
            throw UnicastChannel.noMulticast();
        }
        return address;
    }

    private static InetSocketAddress destination(SocketAddress address) throws SocketException {
        InetSocketAddress destination = unicast(Addresses.destination(address));
        if (destination.getPort() == 0) {
            throw new SocketException("cannot send to port 0");
        }
        return destination;
    }

    @Override
    protected void doDisconnect() {
        remoteAddress = null;
        DatagramPort current = port;
        localAddress = current == null ? null : current.address();
    }

    @Override
    protected void doClose() {
        open = false;
        DatagramPort current = port;
        if (current == null
                || !LoopTasks.nowOrLater(requireNonNull(home), () -> current.close(() -> portFreed.complete(null)))) {
            portFreed.complete(null);
        }
    }

    @Override
    protected void doBeginRead() {
        interest.request();
        DatagramPort current = port;
        if (current != null && current.hasInput()) {
            current.notifyLater();
        }
    }

    void onAutoReadCleared() {
        interest.clear(this);
    }

    private void notifyLater() {
        DatagramPort current = port;
        if (current != null) {
            current.notifyLater();
        }
    }

    @SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
    private void readReady(DatagramPort source) {
        RecvByteBufAllocator.Handle handle = unsafe().recvBufAllocHandle();
        handle.reset(config);
        for (DatagramPort.Datagram next = source.poll(); next != null; ) {
            handle.lastBytesRead(Math.max(1, next.content().readableBytes())); // To the handle, none means the end.
            handle.attemptedBytesRead(handle.lastBytesRead());
            handle.incMessagesRead(1);
            interest.satisfy();
            pipeline().fireChannelRead(new DatagramPacket(next.content(), localAddress, next.sender()));
            next = open && handle.continueReading() ? source.poll() : null;
        }
        handle.readComplete();
        pipeline().fireChannelReadComplete();
        interest.endLoop(config.isAutoRead());
        if (interest.isActive() && source.hasInput()) {
            source.notifyLater();
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf
                || (message instanceof AddressedEnvelope<?, ?> envelope && envelope.content() instanceof ByteBuf)) {
            return message;
        }
        throw new UnsupportedOperationException(
                "unsupported message type: " + message.getClass().getSimpleName()
                        + " (expected: DatagramPacket, AddressedEnvelope<ByteBuf, InetSocketAddress>, ByteBuf)");
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer outbound) {
        for (Object message = outbound.current(); message != null && open; message = outbound.current()) {
            try {
                if (!send(message)) {
                    return;
                }
            } catch (IOException | RuntimeException e) {
                outbound.remove(e);
                continue;
            }
            outbound.remove();
        }
    }

    private boolean send(Object message) throws IOException {
        AddressedEnvelope<?, ?> envelope = message instanceof AddressedEnvelope<?, ?> given ? given : null;
        SocketAddress recipient =
                envelope != null && envelope.recipient() != null ? envelope.recipient() : remoteAddress;
        if (recipient == null) {
            throw new NotYetConnectedException();
        }
        return requireNonNull(port)
                .send(destination(recipient), (ByteBuf) (envelope != null ? envelope.content() : message));
    }

    private final class Io extends AbstractUnsafe implements RdmaIoHandle, DatagramPort.Owner {
        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            if (!promise.setUncancellable() || !ensureOpen(promise)) {
                return;
            }
            boolean wasActive = isActive();
            try {
                InetSocketAddress peer = destination(remote);
                if (local != null || !wasActive) {
                    doBind(local != null ? local : DatagramPort.addressFor(peer));
                }
                localAddress = requireNonNull(port).addressTowards(peer);
                remoteAddress = peer;
            } catch (IOException | RuntimeException e) {
                promise.tryFailure(annotateConnectException(e, remote));
                return;
            }
            promise.trySuccess();
            if (!wasActive) {
                pipeline().fireChannelActive();
            }
        }

        @Override
        public void close() {
            close(voidPromise());
        }

        /** The port stays taken while datagrams wait for their recipient to be resolved. */
        @Override
        public void close(ChannelPromise promise) {
            if (port == null || promise.isVoid()) {
                super.close(promise);
            } else if (promise.setUncancellable()) {
                super.close(voidPromise());
                closeFuture().addListener(closed -> portFreed.thenRun(() -> safeSetSuccess(promise)));
            }
        }

        @Override
        public @Nullable InetSocketAddress connectedTo() {
            return remoteAddress;
        }

        @Override
        public int receiveBufferSize() {
            return config.getReceiveBufferSize();
        }

        @Override
        public ByteBuf allocate(int capacity) {
            return alloc().directBuffer(capacity);
        }

        @Override
        public void onChange() {
            DatagramPort current = port;
            if (current == null || !isRegistered()) {
                return;
            }
            if (interest.isActive() && current.hasInput()) {
                readReady(current);
            }
            IOException failure = current.failure();
            IOException error = failure != null ? failure : current.pollUnreachable();
            if (error != null && open) {
                pipeline().fireExceptionCaught(error);
            }
            if (failure != null) {
                close();
            }
            flush0();
        }
    }
}
