package dev.nettyrdma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.rma.Transfer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A {@link SocketChannel} over RDMA. It needs an event loop with an {@link RdmaIoHandler}, and a peer that is an
 * {@link RdmaServerChannel}.
 *
 * <p>The future of {@link #close()} completes once the peer has every byte whose write succeeded, so the JVM may exit
 * then. {@link #closeFuture()} and {@code channelInactive} do not wait for that.
 */
public final class RdmaChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final RdmaChannelConfig config = new RdmaChannelConfig(this);
    private final ChannelReader reader = new ChannelReader(this, config);
    private final ChannelOpener opener;
    private final CompletableFuture<Void> carrierClosed = new CompletableFuture<>();

    private volatile boolean open = true;
    private volatile boolean active;
    private volatile boolean outputShutdown;
    private volatile @Nullable Carrier carrier;
    private @Nullable ChannelWriter writer;
    private @Nullable IoRegistration registration;

    /** Makes a client channel. */
    public RdmaChannel() {
        super(null);
        opener = new ChannelOpener(this);
    }

    /** Makes the child for a request, which it accepts when it is registered. */
    RdmaChannel(RdmaServerChannel parent, ConnectRequest request) {
        super(parent);
        opener = new ChannelOpener(this, request);
        parent.options().forwardIfSet(ChannelOption.SO_RCVBUF, config);
    }

    /** Makes the child for a plain socket. */
    RdmaChannel(RdmaServerChannel parent, EpollSocketChannel socket) {
        super(parent);
        opener = new ChannelOpener(this, socket);
        parent.options().forwardIfSet(ChannelOption.SO_RCVBUF, config);
    }

    /** Makes the twin that keeps a connection on its loop while the original is on another. */
    RdmaChannel(StreamCarrier connection, RdmaChannel original) {
        super(null);
        opener = new ChannelOpener(this, connection, original);
    }

    /** Returns the name of the provider that carries this channel, such as {@code "verbs"}, or null before it connects. */
    public @Nullable String provider() {
        Carrier current = carrier;
        return current != null ? current.provider() : opener.provider();
    }

    /**
     * Gives this channel's peer the use of a region, until that is revoked. Send the result to the peer; it is good for
     * this channel only. One-sided access needs the {@code verbs} or the {@code tcp} provider.
     */
    public Future<RdmaRemoteRegion> expose(RdmaRegion region) {
        return OneSidedCalls.expose(this, region);
    }

    /**
     * Appends bytes of the peer's region to a buffer. The buffer stays the caller's, who must leave it alone until the
     * future has completed.
     */
    public ChannelFuture readRemote(RdmaRemoteRegion region, long offset, ByteBuf target, int length) {
        return OneSidedCalls.start(this, promise -> Transfer.read(region.key(), offset, target, length, promise));
    }

    /**
     * Writes a buffer's readable bytes into the peer's region, and releases the buffer. The future completes when they
     * are in place, which they also are by the time the peer reads whatever is flushed after this call.
     */
    public ChannelFuture writeRemote(RdmaRemoteRegion region, long offset, ByteBuf source) {
        return OneSidedCalls.start(this, promise -> Transfer.write(region.key(), offset, source, null, promise));
    }

    /** Writes into the peer's region, then has the peer's pipeline get an {@link RdmaWriteEvent} with this notice. */
    public ChannelFuture writeRemote(RdmaRemoteRegion region, long offset, ByteBuf source, long notice) {
        return OneSidedCalls.start(this, promise -> Transfer.write(region.key(), offset, source, notice, promise));
    }

    @Override
    public @Nullable ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public SocketChannelConfig config() {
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
        return active && open;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return opener.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return opener.remoteAddress();
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return localAddress();
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remoteAddress();
    }

    @Override
    public boolean isInputShutdown() {
        return reader.isInputShutdown() || !open;
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShutdown || !open;
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return HalfCloses.whenActive(this, promise, () -> {
            reader.shutdownInput(carrier());
            promise.trySuccess();
        });
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return HalfCloses.whenActive(this, promise, () -> {
            io().shortcut.giveUp();
            requireNonNull(writer).endThen(carrier(), () -> io().shutdownOutput(promise));
        });
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        return HalfCloses.both(this, promise);
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandle.isServedBy(loop);
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Io();
    }

    private Io io() {
        return (Io) super.unsafe();
    }

    @Override
    public Unsafe unsafe() {
        return io().shortcut;
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        io().registerWith(eventLoop(), promise, current -> {
            registration = current;
            Carrier old = carrier;
            if (old == null) {
                opener.onRegistered(current.attachment(), promise);
                return;
            }
            Carrier resumed = old.resume(eventLoop());
            carrier = resumed;
            resumed.configure();
            resumed.setHeartbeat(io().isClosePending());
            resumed.notifyLater();
            promise.setSuccess();
        });
    }

    @Override
    protected void doDeregister() {
        io().shortcut.giveUp();
        cancelRegistration();
        opener.onDeregistered();
        Carrier current = carrier;
        if (current != null && writer != null && open) { // A close that is settling still needs its carrier.
            current.suspend();
        }
    }

    private void cancelRegistration() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        opener.bind(Addresses.resolved(address));
    }

    @Override
    protected void doBeginRead() {
        Carrier current = carrierIfAny();
        if (current != null) {
            reader.beginRead(current);
        } else {
            reader.interest().request();
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) throws IOException {
        if (writer != null && writer.isEnding()) {
            throw new ClosedChannelException(); // What Netty says once the half-close has finished.
        }
        return ChannelWriter.admit(message);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer outbound) throws IOException {
        try {
            requireNonNull(writer).write(carrier());
        } catch (IOException e) {
            reader.onWriteFailed(carrier(), e);
            throw e;
        }
    }

    @Override
    protected void doShutdownOutput() {
        outputShutdown = true;
        requireNonNull(writer).detach();
        carrier().shutdownOutput();
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doClose() {
        open = false;
        if (!isRegistered()) {
            cancelRegistration(); // Closed in the middle of registering, so Netty will not deregister it.
        }
        opener.close();
        Carrier current = carrier;
        if (current == null) {
            carrierClosed.complete(null);
        } else if (writer != null) {
            ChannelWriter output = writer;
            writer = null;
            output.detach();
            current.close(() -> carrierClosed.complete(null));
            output.stopSettling(); // A half-close that was waiting now fails.
        }
        io().shortcut.giveUp();
    }

    /** Puts the channel on a carrier. The offset is how much of the stream others have written. */
    void attach(Carrier attached, long streamOffset) {
        writer = new ChannelWriter(this, requireNonNull(unsafe().outboundBuffer()), streamOffset);
        carrier = attached;
    }

    /** The handshake is over. Input, an error, or writes that were flushed early may be waiting. */
    void activate() {
        active = true;
        carrier().notifyLater();
    }

    void onCarrierChange() {
        io().shortcut.giveUp();
        Carrier current = carrier;
        ChannelWriter output = writer;
        if (current == null || output == null || !(active || opener.finishAccepting())) {
            return;
        }
        if (isRegistered() && isActive()) {
            // As on TCP, a request's promise completes before its answer is read; and input outranks a write error.
            output.completeFinished(current);
            if (open) {
                reader.readReady(current);
            }
            output.flushInTurn(io().flush);
        }
        output.runIfSettled(current);
    }

    void onAutoReadCleared() {
        reader.interest().clear(this);
    }

    void onOptionChanged() {
        if (carrier != null && isRegistered()) {
            Runnable configure = () -> {
                if (isRegistered() && open) {
                    carrier().configure();
                }
            };
            Loops.withChannel(this, configure, () -> {});
        }
    }

    /** Tells whether a frame is open, which small writes can join. */
    boolean isMerging() {
        return writer != null && !writer.isWriting() && carrier().isMerging();
    }

    /** Copies a whole buffer into that frame, or returns false. The outbound buffer must be empty. */
    boolean merge(ByteBuf buffer) {
        return writer != null && writer.merge(carrier(), buffer);
    }

    void writeFlushed() {
        io().flush.run();
    }

    boolean isReading() {
        return reader.interest().isActive();
    }

    long takenBytes() {
        return requireNonNull(writer).takenBytes();
    }

    FlushedWrites flushedWrites() throws ClosedChannelException {
        return requireNonNull(writer).flushedWrites();
    }

    Carrier carrier() {
        return requireNonNull(carrierIfAny());
    }

    /** A channel that is moving runs its operations on the new loop even before it is registered there. */
    private @Nullable Carrier carrierIfAny() {
        Carrier current = carrier;
        if (!isRegistered()
                && current != null
                && current.isOutOfReach()
                && eventLoop().inEventLoop()) {
            carrier = current = current.resume(eventLoop());
        }
        return current;
    }

    ChannelOpener opener() {
        return opener;
    }

    OptionTable options() {
        return config.options;
    }

    /** Closes without going through the pipeline. */
    void closeQuietly() {
        io().close();
    }

    Throwable annotate(Throwable cause, SocketAddress remote) {
        return io().annotate(cause, remote);
    }

    private final class Io extends AbstractUnsafe implements RdmaIoHandle {
        final Runnable flush = super::flush0;
        final WriteShortcut shortcut = new WriteShortcut(RdmaChannel.this, this);

        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            if (!promise.isDone() && ensureOpen(promise)) {
                opener.connect(remote, local, promise);
            }
        }

        Throwable annotate(Throwable cause, SocketAddress remote) {
            return annotateConnectException(cause, remote);
        }

        @Override
        protected void flush0() {
            if (writer != null) {
                writer.onFlush();
            }
            // As with epoll, what is flushed during the handshake waits for its end.
            if ((active || !opener.isOpening()) && !shortcut.isCompleting()) {
                super.flush0();
            }
        }

        @Override
        public void close() {
            close(voidPromise());
        }

        @Override
        public void close(ChannelPromise promise) {
            shortcut.giveUp();
            if (carrier == null || promise.isVoid()) {
                super.close(promise);
            } else if (promise.setUncancellable()) {
                super.close(voidPromise());
                closeFuture().addListener(closed -> carrierClosed.thenRun(() -> safeSetSuccess(promise)));
            }
        }

        @Override
        protected @Nullable Executor prepareToClose() {
            Carrier current = carrierIfAny();
            ChannelWriter output = writer;
            if (!isActive() || current == null || output == null || config.getSoLinger() == 0) {
                return null;
            }
            open = false;
            if (output.end(current) || !isRegistered()) {
                return null;
            }
            current.shutdownInput();
            return finish -> output.whenSettled(current, finish);
        }

        @Override
        public boolean isClosePending() {
            return writer != null && writer.isSettling();
        }

        @Override
        public void continueClose() {
            if (isClosePending()) {
                onCarrierChange();
            }
        }
    }
}
