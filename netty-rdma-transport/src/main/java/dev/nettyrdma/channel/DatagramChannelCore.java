package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.datagram.DatagramCatalog;
import dev.nettyrdma.datagram.DatagramPort;
import dev.nettyrdma.datagram.Multicast;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaDatagramChannelConfig;
import dev.nettyrdma.provider.Diagnosis;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AddressedEnvelope;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.DatagramPacket;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The implementation of {@code RdmaDatagramChannel}: Netty's datagram contract over a {@link DatagramPort}. */
public final class DatagramChannelCore extends ChannelCore implements DatagramPort.Owner {
    private final NettyUnsafe netty;
    private final RdmaDatagramChannelConfig config;
    private volatile @Nullable DatagramPort port;

    /** The registration that waits for the port to follow the channel to its new loop. A close on any thread fails it. */
    private final AtomicReference<@Nullable ChannelPromise> pendingRegistration = new AtomicReference<>();

    private volatile @Nullable InetSocketAddress localAddress;
    private volatile @Nullable InetSocketAddress remoteAddress;

    public DatagramChannelCore(Channel channel, NettyUnsafe netty, ByteBufAllocator registeredAllocator) {
        super(channel);
        this.netty = netty;
        config = new RdmaDatagramChannelConfig(channel, this, registeredAllocator);
    }

    public RdmaDatagramChannelConfig config() {
        return config;
    }

    /** Returns the port, or null before the channel is bound. Any thread may call this. */
    public @Nullable DatagramPort port() {
        return port;
    }

    public boolean isActive() {
        return isOpen() && port != null;
    }

    public @Nullable InetSocketAddress localAddress() {
        return localAddress;
    }

    @Override
    public @Nullable InetSocketAddress connectedTo() {
        return remoteAddress;
    }

    /**
     * Registers the channel once a helper thread has looked up the datagram devices. That lookup can block, and cannot
     * be left to the bind, which Netty runs on the loop and expects to finish at once.
     */
    @Override
    public void doRegister(ChannelPromise promise) {
        EventLoop loop = channel.eventLoop();
        DatagramCatalog.prepare().whenComplete((ignored, error) -> {
            if (!LoopTasks.later(loop, () -> registerIfOpen(loop, promise))) {
                promise.tryFailure(new ClosedChannelException());
            }
        });
    }

    private void registerIfOpen(EventLoop loop, ChannelPromise promise) {
        if (isOpen()) {
            registerWith(loop, promise);
        } else {
            promise.tryFailure(new ClosedChannelException());
        }
    }

    /** Succeeds once the port is on this loop. Until then a flush could send nothing, and a close would lose it. */
    @Override
    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {
        DatagramPort current = port;
        if (current == null) {
            promise.setSuccess();
            return;
        }
        pendingRegistration.set(promise);
        current.moveTo(handler.engine());
        current.notifyLater(); // Datagrams may have arrived while the channel was deregistered.
        if (current.isHere() || !isOpen()) {
            finishRegistration();
            return;
        }
        // The old loop must hand the port over, but may itself be blocked on this promise.
        Future<?> limit = channel.eventLoop().schedule(this::finishRegistration, 1, TimeUnit.SECONDS);
        promise.addListener(registered -> limit.cancel(false));
    }

    private void finishRegistration() {
        ChannelPromise promise = pendingRegistration.getAndSet(null);
        if (promise != null && isOpen()) {
            promise.trySuccess();
        } else if (promise != null) {
            promise.tryFailure(new ClosedChannelException());
        }
    }

    public void doBind(SocketAddress address) throws IOException {
        if (port != null) {
            throw new AlreadyBoundException();
        }
        TransportIoHandler handler = handler();
        InetSocketAddress local = Multicast.requireUnicast(Addresses.local(address, handler.sockets()));
        DatagramPort bound;
        try {
            bound = new DatagramPort(
                    handler.engine(),
                    handler.rulesFor(config.options()).rest(),
                    local,
                    Addresses.hostsFor(local, handler.sockets()),
                    this);
        } catch (BindException e) {
            throw config.wantsToSharePort() ? cannotShare(e) : e;
        }
        localAddress = bound.address();
        port = bound;
    }

    private static IOException cannotShare(BindException failure) {
        return Diagnosis.reworded(failure, failure.getMessage() + "; SO_REUSEPORT has no effect on a datagram channel");
    }

    /** Restricts the channel to one peer, binding it first if need be. Nothing is sent. */
    public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
        boolean wasActive = isActive();
        try {
            InetSocketAddress peer = destination(remote);
            if (local != null || !wasActive) {
                doBind(local != null ? local : DatagramPort.bindAddressFor(peer));
            }
            localAddress = requireNonNull(port).addressTowards(peer);
            remoteAddress = peer;
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(netty.annotateConnectFailure(e, remote));
            return;
        }
        promise.trySuccess();
        if (!wasActive) {
            channel.pipeline().fireChannelActive();
        }
    }

    private static InetSocketAddress destination(SocketAddress address) throws SocketException {
        InetSocketAddress destination = Multicast.requireUnicast(Addresses.destination(address));
        if (destination.getPort() == 0) {
            throw new SocketException("cannot send to port 0");
        }
        return destination;
    }

    public void doDisconnect() {
        remoteAddress = null;
        DatagramPort current = port;
        localAddress = current == null ? null : current.address();
    }

    public void doBeginRead() {
        readInterest.request();
        DatagramPort current = port;
        if (current != null && current.isHere() && current.hasInput()) {
            current.notifyLater();
        }
    }

    @SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
    private void readReady(DatagramPort source) {
        RecvByteBufAllocator.Handle handle = netty.recvBufAllocHandle();
        handle.reset(config);
        for (DatagramPort.Datagram next = source.poll(); next != null; ) {
            // An empty datagram counts as one byte, because the handle stops the read loop after a read of none.
            handle.lastBytesRead(Math.max(1, next.content().readableBytes()));
            handle.attemptedBytesRead(handle.lastBytesRead());
            handle.incMessagesRead(1);
            readInterest.onMessageRead();
            channel.pipeline().fireChannelRead(new DatagramPacket(next.content(), localAddress, next.sender()));
            next = isOpen() && handle.continueReading() ? source.poll() : null;
        }
        handle.readComplete();
        channel.pipeline().fireChannelReadComplete();
        readInterest.onReadComplete(config.isAutoRead());
        if (readInterest.isActive() && source.hasInput()) {
            source.notifyLater();
        }
    }

    public Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf
                || (message instanceof AddressedEnvelope<?, ?> envelope && envelope.content() instanceof ByteBuf)) {
            return message;
        }
        throw new UnsupportedOperationException(
                "unsupported message type: " + message.getClass().getSimpleName()
                        + " (expected: DatagramPacket, AddressedEnvelope<ByteBuf, InetSocketAddress>, ByteBuf)");
    }

    public void doWrite(ChannelOutboundBuffer outbound) {
        for (Object message = outbound.current(); message != null && isOpen(); message = outbound.current()) {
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

    /** Sends one message, or returns false if the port has no room for it yet, or has yet to follow to this loop. */
    private boolean send(Object message) throws IOException {
        AddressedEnvelope<?, ?> envelope = message instanceof AddressedEnvelope<?, ?> given ? given : null;
        SocketAddress recipient =
                envelope != null && envelope.recipient() != null ? envelope.recipient() : remoteAddress;
        if (recipient == null) {
            throw new NotYetConnectedException();
        }
        DatagramPort current = requireNonNull(port);
        return current.isHere()
                && current.send(destination(recipient), (ByteBuf) (envelope != null ? envelope.content() : message));
    }

    @Override
    public int receiveBufferSize() {
        return config.getReceiveBufferSize();
    }

    @Override
    public ByteBuf allocate(int capacity) {
        return channel.alloc().directBuffer(capacity);
    }

    @Override
    public void onChange() {
        if (pendingRegistration.get() != null && channel.eventLoop().inEventLoop()) {
            finishRegistration();
        }
        DatagramPort current = port;
        // The order of the tests matters: a channel that another loop has registered already names that loop.
        if (current == null || !channel.isRegistered() || !channel.eventLoop().inEventLoop()) {
            return;
        }
        if (readInterest.isActive() && current.hasInput()) {
            readReady(current);
        }
        IOException failure = current.failure();
        IOException error = failure != null ? failure : current.pollUnreachable();
        if (error != null && isOpen()) {
            channel.pipeline().fireExceptionCaught(error);
        }
        if (failure != null) {
            close();
        }
        netty.writeFlushed();
    }

    @Override
    public void onTerminated(IOException cause) {
        Runnable fail = () -> {
            if (isOpen()) {
                channel.pipeline().fireExceptionCaught(cause);
                close();
            }
        };
        ChannelTasks.onOwnLoop(channel, fail, channel.unsafe()::closeForcibly);
    }

    @Override
    boolean holdsResource() {
        return port != null;
    }

    /**
     * Closes the port on its home loop. The port stays bound while datagrams wait for their recipient to be resolved.
     */
    @Override
    void release(Runnable onReleased) {
        DatagramPort current = port;
        if (current == null) {
            onReleased.run();
        } else {
            current.close(onReleased);
            finishRegistration();
        }
    }
}
