package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Hints;
import dev.nettyrdma.option.RdmaChannelConfig;
import dev.nettyrdma.provider.OpenFiles;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.status.Traffic;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Carries a channel, its <em>owner</em>, over the {@code socket} provider: plain TCP with no framing of ours, on a
 * hidden channel of Netty's, the <em>socket</em>.
 *
 * <p>Unlike a {@link Carrier}, this holds no bytes. The socket is always on its owner's loop, so the pipeline's writes
 * go straight into the socket's outbound buffer, and the socket's read loop fires straight into the owner's pipeline.
 * Unless a method says otherwise, it is called on that loop.
 */
public final class SocketCarrier implements Traffic {
    /** The provider that this class stands for. */
    public static final Provider PROVIDER = Providers.SOCKET;

    private final Channel owner;
    private final SocketChannel socket;
    private final PlainSockets kind;
    private final SocketSettings settings;
    private final SocketCounters counters;
    private final SocketEvents events;
    private final SocketWrites writes;
    private final ChannelFutureListener onUnaskedClose = closed -> onUnaskedClose();

    /** Set while the socket is off its loop, or on its way off. */
    private volatile boolean detached;

    private SocketCarrier(Channel owner, SocketChannel socket, PlainSockets kind, Counters loopCounters) {
        this.owner = owner;
        this.kind = kind;
        this.socket = socket;
        RdmaChannelConfig config = (RdmaChannelConfig) owner.config();
        settings = new SocketSettings(config, socket, kind);
        counters = new SocketCounters(config, loopCounters);
        events = new SocketEvents(owner, socket, counters);
        writes = new SocketWrites(socket, counters);
        socket.pipeline().addLast("events", events);
    }

    /** Tells whether a channel of Netty's is the socket of one of our channels or server channels. */
    public static boolean isHidden(Channel channel) {
        return channel.pipeline().get(SocketEvents.class) != null
                || channel.pipeline().get(SocketListener.Events.class) != null;
    }

    /** Tells whether a list of providers has no other, so that its channel needs nothing of libfabric's. */
    public static boolean isOnlyProvider(List<Provider> providers) {
        return providers.size() == 1 && providers.getFirst() == PROVIDER;
    }

    /**
     * Takes over a socket that a listener has accepted. The caller then registers it on the owner's loop.
     *
     * @throws RuntimeException if the socket refuses one of the owner's options
     */
    public static SocketCarrier accepted(Channel owner, SocketChannel socket, PlainSockets kind, Counters counters) {
        socket.pipeline().addLast("mismatch", new ProviderMismatch.OnServer(counters));
        return new SocketCarrier(owner, socket, kind, counters);
    }

    /**
     * Connects a new socket on the owner's loop, and calls one of the two callbacks. The caller enforces the connect
     * timeout.
     *
     * @return an action that cancels the connect, after which neither callback is called
     */
    public static Runnable connect(
            Channel owner,
            PlainSockets kind,
            Counters counters,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            Consumer<SocketCarrier> onConnected,
            Consumer<IOException> onFailed) {
        SocketChannel socket;
        try {
            socket = OpenFiles.socket(() ->
                    ((RdmaChannelConfig) owner.config()).socketOptions().takeSpare() instanceof SocketChannel spare
                            ? spare
                            : kind.newSocket());
        } catch (SocketException e) {
            onFailed.accept(e);
            return () -> {};
        }
        SocketCarrier carrier;
        try {
            socket.config().setConnectTimeoutMillis(0);
            if (Hints.areWanted()) {
                socket.pipeline().addLast("mismatch", new ProviderMismatch.OnClient());
            }
            carrier = new SocketCarrier(owner, socket, kind, counters);
        } catch (RuntimeException e) {
            socket.unsafe().closeForcibly();
            onFailed.accept(refusal(e));
            return () -> {};
        }
        AtomicBoolean finished = new AtomicBoolean();
        ChannelFutureListener finish = done -> {
            if (finished.getAndSet(true)) {
                return;
            }
            IOException failure = done.isSuccess() ? carrier.tryConfigure() : HiddenChannel.asIoException(done.cause());
            if (failure == null) {
                onConnected.accept(carrier);
            } else {
                socket.close();
                onFailed.accept(failure);
            }
        };
        ChannelPromise connected = socket.newPromise();
        owner.eventLoop().register(socket).addListener(registered -> {
            if (registered.isSuccess()) {
                socket.unsafe().connect(remote, local, connected);
            } else {
                connected.setFailure(registered.cause());
            }
        });
        connected.addListener(finish);
        return () -> {
            if (!finished.getAndSet(true)) {
                socket.close();
            }
        };
    }

    /** Applies the options that were set during the connect, and returns the error if one is refused. */
    private @Nullable IOException tryConfigure() {
        try {
            configure();
            return null;
        } catch (RuntimeException e) {
            return refusal(e);
        }
    }

    private static IOException refusal(RuntimeException cause) {
        return new IOException("the socket refused an option: " + cause.getMessage(), cause);
    }

    /**
     * Starts to carry the owner. This runs none of the application's code.
     *
     * @param early the owner's own outbound buffer, in which every message must count as flushed
     * @param flush whether the application has flushed any of those messages
     * @return how many of that buffer's pending bytes belong to no message in it, and so have not been taken over
     */
    public long start(ChannelOutboundBuffer early, boolean flush) {
        ((RdmaChannelConfig) owner.config()).useNettyAllocator();
        socket.config().setAllocator(owner.alloc());
        counters.onConnected();
        long otherBytes = EarlyWrites.handOver(early, socket, writes);
        if (flush) {
            writes.flushLater();
        }
        events.start();
        socket.closeFuture().addListener(onUnaskedClose);
        return otherBytes;
    }

    @Override
    public Provider provider() {
        return PROVIDER;
    }

    @Override
    public @Nullable String device() {
        return null;
    }

    @Override
    public long bytesSent() {
        return counters.bytesSent();
    }

    @Override
    public long bytesReceived() {
        return counters.bytesReceived();
    }

    public @Nullable InetSocketAddress localAddress() {
        return socket.localAddress();
    }

    /** Returns the socket's outbound buffer, or null once its output has ended. Any thread may call this. */
    public @Nullable ChannelOutboundBuffer outboundBuffer() {
        return socket.unsafe().outboundBuffer();
    }

    public void write(Object message, ChannelPromise promise) {
        writes.write(message, promise);
    }

    public void flush() {
        followOwner();
        writes.flush();
    }

    public void beginRead() {
        followOwner();
        events.beginRead();
    }

    /** Applies the owner's options to the socket. This is called again whenever one of them changes. */
    public void configure() {
        if (socket.isOpen()) {
            settings.apply();
            events.mirrorAutoRead();
        }
    }

    /** Any thread may call this. */
    public boolean isInputShutdown() {
        return socket.isInputShutdown();
    }

    /** Any thread may call this. */
    public boolean isOutputShutdown() {
        return socket.isOutputShutdown();
    }

    public void shutdownInput(ChannelPromise promise) {
        events.shutdownInput(kind, promise);
    }

    public void shutdownOutput(ChannelPromise promise) {
        followOwner();
        writes.flushIfPutOff();
        events.expectOutputShutdown();
        socket.shutdownOutput(promise);
    }

    /**
     * Takes the socket off its loop, so that it survives that loop's end. Call this just before the owner is
     * deregistered: Netty does both in tasks, and the owner's must come second.
     */
    public void detach() {
        writes.flushIfPutOff();
        if (!detached && socket.isOpen()) {
            detached = true;
            counters.leaveLoop();
            socket.deregister();
        }
    }

    /** Puts a detached socket on the loop that its owner is being registered with, whose counters these are. */
    public void resume(Counters loopCounters) {
        counters.joinLoop(loopCounters);
        register();
    }

    /**
     * Registers the socket early if its owner has been given another loop. Netty runs a channel's operations there even
     * before its registration has finished, and they must not use the old loop's buffers.
     */
    private void followOwner() {
        if (detached
                && socket.eventLoop() != owner.eventLoop()
                && owner.eventLoop().inEventLoop()) {
            register();
        }
    }

    private void register() {
        if (!detached || !socket.isOpen()) {
            return;
        }
        detached = false;
        owner.eventLoop().register(newPromise()).addListener(registered -> {
            if (registered.isSuccess()) {
                // A channel that is registered anew has forgotten the events that it was waiting for.
                configure();
                events.repeatPendingRead();
                writes.resume();
            } else {
                owner.pipeline().fireExceptionCaught(registered.cause());
            }
        });
    }

    /** Gives the kernel what was flushed, as far as it has room, because the owner is about to close. */
    public void prepareToClose() {
        followOwner();
        writes.flushIfPutOff();
    }

    /**
     * Closes the socket. While the owner is not registered, any thread may call this.
     *
     * @param onClosed runs, on any thread, when the socket has closed, which a positive {@code SO_LINGER} can delay
     */
    public void close(Consumer<@Nullable IOException> onClosed) {
        socket.closeFuture().removeListener(onUnaskedClose);
        counters.onClosed();
        ChannelPromise closed = newPromise().addListener(done -> {
            Throwable cause = done.cause();
            onClosed.accept(cause == null ? null : HiddenChannel.asIoException(cause));
        });
        if (!socket.isOpen()) {
            closed.setSuccess();
        } else if (socket.isRegistered()) {
            socket.close(closed);
        } else {
            socket.unsafe().close(closed); // Its last loop may have ended.
        }
    }

    /** Closes the owner after a failed write has closed the socket. Netty then fails the writes, as on epoll. */
    private void onUnaskedClose() {
        counters.onBroken();
        events.closeOwner();
    }

    /** Returns a promise whose listeners run on the completing thread, and so even if the socket's loop has ended. */
    private ChannelPromise newPromise() {
        return new DefaultChannelPromise(socket, ImmediateEventExecutor.INSTANCE);
    }
}
