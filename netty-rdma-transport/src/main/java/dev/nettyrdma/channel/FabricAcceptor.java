package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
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
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Acceptor} that also turns the requests of a libfabric {@link Listener} into child channels. The server channel calls
 * it on the channel's loop, and the listener on the listener's. Those differ only for a moment after the channel has
 * moved, and no child is offered until the listener has followed.
 *
 * <p>A child normally accepts its request on the loop that it is registered with, which then owns its endpoint. But on
 * TCP a client can connect and write while its server is not accepting. To match that, requests that the pipeline
 * leaves waiting are <em>accepted early</em> on the listener's loop, up to the backlog. Such a child needs a relay if it
 * is then registered with another loop.
 */
final class FabricAcceptor extends Acceptor implements Listener.Owner {
    private static final System.Logger LOGGER = System.getLogger(FabricAcceptor.class.getName());

    /** How long a request waits for the pipeline before it is accepted early. */
    private static final long EARLY_ACCEPT_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /**
     * The largest receive window of a connection accepted early, which bounds its input until the child is registered.
     */
    private static final int EARLY_WINDOW = 256 << 10;

    private final Listener listener;
    private final int backlog;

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

    FabricAcceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress address)
            throws IOException {
        super(channel, config, server, handler, address);
        backlog = Math.max(1, config.getBacklog());
        listener =
                listen(config, handler, address, sockets, config.socketOptions().hasSpare());
    }

    /** Takes over from an acceptor that has only a plain socket. If this fails, that one is unharmed. */
    FabricAcceptor(SocketAcceptor before, RdmaServerChannelConfig config, TransportIoHandler handler)
            throws IOException {
        super(before);
        backlog = Math.max(1, config.getBacklog());
        listener = listen(config, handler, before.address(), sockets.asAlreadyBound(), true);
        takeSocketsOver();
    }

    private Listener listen(
            RdmaServerChannelConfig config,
            TransportIoHandler handler,
            InetSocketAddress address,
            Listener.PlainSocket plainSocket,
            boolean socketSuffices)
            throws IOException {
        BindRequest request = new BindRequest(
                rules,
                listed,
                address,
                Addresses.hostsFor(address, handler.sockets()),
                Addresses.wildcards(handler.sockets()),
                handler.paths(),
                backlog,
                config.socketOptions().sharesPort(),
                socketSuffices,
                false);
        Listener opened = new Listener(handler.engine(), request, plainSocket, this);
        config.socketOptions()
                .warnOfNoEffect(
                        opened.address(),
                        opened.served().stream()
                                .filter(provider -> provider != SocketCarrier.PROVIDER)
                                .toList());
        return opened;
    }

    @Override
    List<Provider> served() {
        return listener.served();
    }

    @Override
    Map<Provider, IOException> leftOut() {
        return listener.leftOut();
    }

    @Override
    InetSocketAddress address() {
        return listener.address();
    }

    @Override
    void onRegistered(TransportIoHandler handler) {
        super.onRegistered(handler);
        listener.moveTo(handler.engine());
        listener.notifyLater();
    }

    @Override
    void offerNow() {
        if (listener.isHere()) {
            onRequests();
        } else {
            offerLater();
        }
    }

    @Override
    void offerLater() {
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
                    offerLater();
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

    @Override
    boolean hasNext() {
        return super.hasNext() || hasRequests();
    }

    @Override
    @Nullable
    SocketChannelCore next() {
        SocketChannelCore child = super.next();
        if (child != null) {
            return child;
        }
        ConnectRequest request = listener.pollOlderThan(0);
        return request == null ? null : childFor(request);
    }

    private SocketChannelCore childFor(ConnectRequest request) {
        SocketChannelCore child = newChild();
        child.setup().acceptWhenRegistered(request);
        return child;
    }

    @Override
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
}
