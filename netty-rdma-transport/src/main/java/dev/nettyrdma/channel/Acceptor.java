package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.carrier.SocketListener;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.carrier.StreamSink;
import dev.nettyrdma.connect.BindRequest;
import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.connect.Listener;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Turns a listener's connection requests into child channels for the server channel's pipeline. The server channel calls
 * it on the channel's loop, and the listener on the listener's. Those differ only for a moment after the channel has
 * moved, and no child is offered until the listener has followed.
 *
 * <p>A child normally accepts its request on the loop that it is registered with, which then owns its endpoint. But on
 * TCP a client can connect and write while its server is not accepting. To match that, requests that the pipeline
 * leaves waiting are <em>accepted early</em> on the listener's loop, up to the backlog. Such a child needs a relay if it
 * is then registered with another loop.
 */
final class Acceptor implements Listener.Owner {
    private static final System.Logger LOGGER = System.getLogger(Acceptor.class.getName());

    /** How long a request waits for the pipeline before it is accepted early. */
    private static final long EARLY_ACCEPT_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /**
     * The largest receive window of a connection accepted early, which bounds its input until the child is registered.
     */
    private static final int EARLY_WINDOW = 256 << 10;

    /** The server channel that the children are for. */
    interface Server {
        /** Makes a child that has neither a connection nor addresses yet. */
        SocketChannelCore newChild();

        /**
         * Fires as many children as the pipeline wants, taking them from {@link Acceptor#next}, and tells whether it
         * wants more. This is called on the server channel's loop.
         */
        boolean acceptReady(Acceptor source);
    }

    private final Channel channel;
    private final Server server;
    private final SocketListener sockets;
    private final Listener listener;
    private final int backlog;

    /** The children that wait for the pipeline. It is concurrent because an earlier loop may still add to it. */
    private final Queue<SocketChannelCore> ready = new LinkedBlockingQueue<>();

    /**
     * The connections that were accepted early and have not finished their handshake, each with its loop. They count
     * against the backlog.
     */
    private final Map<Connection, EventLoop> handshaking = new ConcurrentHashMap<>();

    /** When the last timer for an early accept is due. No other is set on the same loop before then. */
    private long earlyAcceptNanos = System.nanoTime();

    /** The loop of that timer. A loop that the listener has left may end without running it. */
    private @Nullable EventLoop earlyAcceptLoop;

    /** Whether an early accept waits for its turn. The one that waits asks for the next. */
    private volatile boolean earlyAcceptQueued;

    private volatile boolean closed;

    Acceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress address)
            throws IOException {
        this.channel = channel;
        this.server = server;
        backlog = Math.max(1, config.getBacklog());
        List<Provider> providers = handler.providersFor(config.options());
        BindRequest request = new BindRequest(
                providers,
                address,
                Addresses.hostsFor(address),
                backlog,
                config.socketOptions().sharesPort());
        sockets = new SocketListener(channel, config, this::onSocket, this::onFailure);
        listener = new Listener(handler.engine(), request, sockets, this);
        config.socketOptions()
                .warnOfNoEffect(
                        listener.address(),
                        providers.stream()
                                .filter(provider -> provider != SocketCarrier.PROVIDER && listener.serves(provider))
                                .toList());
    }

    InetSocketAddress address() {
        return listener.address();
    }

    void onOptionChanged() {
        sockets.configure();
    }

    /** Stops watching the plain socket, because the server channel is leaving its loop. */
    void onDeregistered() {
        sockets.suspend();
    }

    /** Has everything follow the server channel to the loop that it is now being registered with. */
    void onRegistered(TransportIoHandler handler) {
        sockets.resume();
        listener.moveTo(handler.engine());
        listener.notifyLater();
    }

    /** Queues a child for a plain socket that the {@code socket} provider has accepted. */
    private void onSocket(EpollSocketChannel socket) {
        SocketChannelCore child = server.newChild();
        child.setup().adoptSocketWhenRegistered(socket);
        addReady(child);
    }

    private void addReady(SocketChannelCore child) {
        ready.add(child);
        if (closed) {
            discardOneReady();
        }
        listener.notifyLater();
    }

    /** Offers the waiting children to the server channel, and accepts early any requests that it does not want yet. */
    @Override
    public void onRequests() {
        // The order of the two tests matters: a channel that another loop has registered already names that loop.
        boolean wanted = channel.isRegistered() && (!channel.eventLoop().inEventLoop() || server.acceptReady(this));
        boolean hasRoom = ready.size() + handshaking.size() < backlog;
        if (!wanted && hasRoom && hasRequests() && !earlyAcceptQueued) {
            earlyAcceptQueued = true;
            listener.engine().pacer().run(this::acceptEarly);
        }
    }

    /** Tells whether the listener has requests, and has neither left this loop nor closed. */
    private boolean hasRequests() {
        return listener.isHere() && listener.hasRequests();
    }

    /** Accepts the oldest request, if it has waited too long for the pipeline. */
    private void acceptEarly() {
        earlyAcceptQueued = false;
        if (hasRequests()) {
            EventLoop loop = (EventLoop) listener.engine().executor();
            ConnectRequest request = listener.pollOlderThan(EARLY_ACCEPT_DELAY_NANOS);
            if (request == null) {
                lookAgainLater(loop);
                return;
            }
            accept(request, loop);
        }
        listener.notifyLater();
    }

    private void lookAgainLater(EventLoop loop) {
        long nowNanos = System.nanoTime();
        boolean isTimerSet = loop.equals(earlyAcceptLoop) && nowNanos - earlyAcceptNanos < 0;
        if (!isTimerSet && !loop.isShuttingDown()) {
            earlyAcceptLoop = loop;
            earlyAcceptNanos = nowNanos + EARLY_ACCEPT_DELAY_NANOS;
            loop.schedule(listener::notifyLater, EARLY_ACCEPT_DELAY_NANOS, TimeUnit.NANOSECONDS);
        }
    }

    /** Accepts a request on the listener's loop, and queues its child once the handshake is over. */
    private void accept(ConnectRequest request, EventLoop loop) {
        SocketChannelCore child = childFor(request);
        StreamSink sink = new StreamSink(child);
        try {
            Connection connection = request.accept(listener.engine(), sink, Math.min(EARLY_WINDOW, sink.window()));
            handshaking.put(connection, loop);
            connection.setObserver(() -> {
                if (!connection.isHandshakeDone() || handshaking.remove(connection) == null) {
                    return;
                }
                if (connection.isEstablished()) {
                    child.setup().adoptEarlyConnection(new StreamCarrier(sink, connection, loop));
                    addReady(child);
                } else {
                    // The client never connected, and may well have fallen back to another provider.
                    connection.stream().inbox().discard();
                    listener.notifyLater();
                }
            });
        } catch (IOException e) {
            Level level = e instanceof ConnectRequest.Withdrawn ? Level.DEBUG : Level.WARNING;
            LOGGER.log(level, () -> "Cannot accept " + request.remoteAddress() + " on " + address() + ": " + e);
        }
    }

    /** Asks for the next child, which the server channel is offered on a later turn if there is one. */
    void requestChild() {
        if (ready.isEmpty()) {
            sockets.acceptOne();
        }
        if (hasNext()) {
            listener.notifyLater();
        }
    }

    boolean hasNext() {
        return !ready.isEmpty() || hasRequests();
    }

    /** Returns the next child for the pipeline, or null. Only {@link Server#acceptReady} may call this. */
    @Nullable
    SocketChannelCore next() {
        SocketChannelCore child = ready.poll();
        if (child != null) {
            return child;
        }
        ConnectRequest request = listener.pollOlderThan(0);
        return request == null ? null : childFor(request);
    }

    private SocketChannelCore childFor(ConnectRequest request) {
        SocketChannelCore child = server.newChild();
        child.setup().acceptWhenRegistered(request);
        return child;
    }

    /** Closes the server channel with a reason, since it would otherwise look alive and accept nothing. */
    @Override
    public void onFailure(IOException cause) {
        Runnable fail = () -> {
            if (channel.isOpen()) {
                channel.pipeline().fireExceptionCaught(cause);
                ChannelTasks.closeQuietly(channel);
            }
        };
        ChannelTasks.onOwnLoop(channel, fail, channel.unsafe()::closeForcibly);
    }

    /** Stops listening, and runs the callback once the port is free. Any thread may call this. */
    void close(Runnable onClosed) {
        sockets.close();
        listener.close(onClosed);
    }

    /** Resets the connections that never reached the pipeline, as TCP does. */
    @Override
    public void onClosing() {
        closed = true;
        handshaking.forEach((connection, loop) -> listener.addChore(() -> {
            if (handshaking.remove(connection) != null) {
                LoopTasks.nowOrLater(loop, () -> connection.close(true, 0));
            }
        }));
        for (int count = ready.size(); count > 0; count--) {
            listener.addChore(this::discardOneReady);
        }
    }

    private void discardOneReady() {
        SocketChannelCore child = ready.poll();
        if (child != null) {
            child.config().setSoLinger(0);
            child.channel.unsafe().closeForcibly();
        }
    }
}
