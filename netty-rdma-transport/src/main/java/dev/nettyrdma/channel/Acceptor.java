package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketListener;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.carrier.StreamSink;
import dev.nettyrdma.connect.ConnectRequest;
import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.connect.Listener;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Turns a listener's connection requests into child channels for the server channel's pipeline. It belongs to the loop
 * that bound the server channel, its home loop. The server channel can move to another loop, and may call
 * {@link #requestChild}, {@link #hasNext}, {@link #next} and {@link #close} from there.
 *
 * <p>A child normally accepts its request on the loop that it is registered with, which then owns its endpoint. But on
 * TCP a client can connect and write while its server is not accepting. To match that, requests that the pipeline
 * leaves waiting are <em>accepted early</em> on the home loop, up to the backlog. Such a child needs a relay if it is
 * then registered with another loop.
 */
final class Acceptor {
    private static final System.Logger LOGGER = System.getLogger(Acceptor.class.getName());

    /** How long a request waits for the pipeline before it is accepted early. */
    private static final long EARLY_ACCEPT_DELAY_MILLIS = 100;

    /**
     * The largest receive window of a connection accepted early, which bounds its input until the child is registered.
     */
    private static final int EARLY_WINDOW = 256 << 10;

    /** The server channel that the children are for. */
    interface Server {
        /** Makes a child that has neither a connection nor addresses yet. */
        SocketChannelCore newChild();

        /**
         * Fires as many children as the pipeline wants, taking them from {@link Acceptor#next}. This is called on the
         * server channel's current loop.
         */
        void acceptReady(Acceptor source);
    }

    private final Channel channel;
    private final Server server;
    private final EventLoop home;
    private final Engine engine;
    private final SocketListener sockets;
    private final Listener listener;
    private final InetSocketAddress address;
    private final int backlog;

    /** The children that wait for the pipeline. It is concurrent because the server channel may be on another loop. */
    private final Queue<SocketChannelCore> ready = new ConcurrentLinkedQueue<>();

    /**
     * The connections that were accepted early and have not finished their handshake. They count against the backlog.
     */
    private final Set<Connection> handshaking = new HashSet<>();

    private boolean earlyAcceptScheduled;
    private boolean closed;

    Acceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress address)
            throws IOException {
        this.channel = channel;
        this.server = server;
        home = channel.eventLoop();
        engine = handler.engine();
        backlog = Math.max(1, config.getBacklog());
        sockets = new SocketListener(channel, config.options(), this::onSocket);
        listener = new Listener(
                engine, handler.providersFor(config.options()), address, backlog, sockets, this::offerChildren);
        this.address = listener.address();
    }

    InetSocketAddress address() {
        return address;
    }

    /** Queues a child for a plain socket that the {@code socket} provider has accepted. */
    private void onSocket(EpollSocketChannel socket) {
        SocketChannelCore child = server.newChild();
        child.setup().adoptSocketWhenRegistered(socket);
        ready.add(child);
        listener.notifyLater();
    }

    /**
     * Offers the waiting children to the server channel, and schedules an early accept for any requests that it leaves.
     * The listener calls this from a turn of the home loop.
     */
    private void offerChildren() {
        EventLoop loop = channel.eventLoop();
        if (loop == home) {
            server.acceptReady(this);
        } else {
            offerOnOtherLoop(loop);
        }
        if (listener.hasRequests() && !earlyAcceptScheduled && ready.size() + handshaking.size() < backlog) {
            earlyAcceptScheduled = true;
            home.schedule(this::acceptEarly, EARLY_ACCEPT_DELAY_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    /**
     * Offers children to a server channel that has moved to another loop. That loop may not use the listener, so with
     * auto-read on, a child is made here for the next request and passed through the queue.
     */
    private void offerOnOtherLoop(EventLoop loop) {
        SocketChannelCore child = ready.isEmpty() && channel.config().isAutoRead() ? childForNextRequest() : null;
        if (child != null) {
            ready.add(child);
        }
        if (!ready.isEmpty()) {
            LoopTasks.later(loop, () -> {
                if (channel.eventLoop().inEventLoop()) {
                    server.acceptReady(this);
                }
            });
        }
    }

    /** Accepts the requests that have waited too long for the pipeline, as far as the backlog has room. */
    private void acceptEarly() {
        earlyAcceptScheduled = false;
        for (int room = backlog - ready.size() - handshaking.size(); room > 0; room--) {
            ConnectRequest request = listener.pollOlderThan(TimeUnit.MILLISECONDS.toNanos(EARLY_ACCEPT_DELAY_MILLIS));
            if (request == null) {
                break;
            }
            accept(request);
        }
        listener.notifyLater();
    }

    /** Accepts a request on the home loop, and queues its child once the handshake is over. */
    private void accept(ConnectRequest request) {
        SocketChannelCore child = childFor(request);
        StreamSink sink = new StreamSink(child);
        try {
            Connection connection = request.accept(engine, sink, Math.min(EARLY_WINDOW, sink.window()));
            handshaking.add(connection);
            connection.setObserver(() -> {
                if (connection.isHandshakeDone() && handshaking.remove(connection)) {
                    child.setup().adoptEarlyConnection(new StreamCarrier(sink, connection, home));
                    ready.add(child);
                    listener.notifyLater();
                }
            });
        } catch (IOException e) {
            Level level = e instanceof ConnectRequest.Withdrawn ? Level.DEBUG : Level.WARNING;
            LOGGER.log(level, () -> "Cannot accept " + request.remoteAddress() + " on " + address + ": " + e);
        }
    }

    /**
     * Asks for the next child, which the server channel is offered on a later turn if there is one. Any thread may call
     * this.
     */
    void requestChild() {
        if (!home.inEventLoop()) {
            LoopTasks.later(home, this::requestChild);
            return;
        }
        if (ready.isEmpty()) {
            sockets.acceptOne();
        }
        if (hasNext()) {
            listener.notifyLater();
        }
    }

    boolean hasNext() {
        return !ready.isEmpty() || (home.inEventLoop() && listener.hasRequests());
    }

    /** Returns the next child for the pipeline, or null. Off the home loop, only queued children are available. */
    @Nullable
    SocketChannelCore next() {
        SocketChannelCore child = ready.poll();
        if (child != null) {
            LoopTasks.later(home, listener::notifyLater); // There is room in the backlog again.
            return child;
        }
        return home.inEventLoop() ? childForNextRequest() : null;
    }

    private @Nullable SocketChannelCore childForNextRequest() {
        ConnectRequest request = listener.pollOlderThan(0);
        return request == null ? null : childFor(request);
    }

    private SocketChannelCore childFor(ConnectRequest request) {
        SocketChannelCore child = server.newChild();
        child.setup().acceptWhenRegistered(request);
        return child;
    }

    /**
     * Stops listening, and runs the callback once the port is free. Connections that never reached the pipeline are
     * reset, as on TCP. Any thread may call this.
     */
    void close(Runnable onClosed) {
        if (!home.inEventLoop()) {
            if (!LoopTasks.later(home, () -> close(onClosed))) {
                // The home loop has terminated, and closes its listeners as it does so.
                onClosed.run();
            }
        } else if (!closed) {
            closed = true;
            for (Connection connection : handshaking) {
                connection.close(true, 0);
            }
            handshaking.clear();
            for (SocketChannelCore child = ready.poll(); child != null; child = ready.poll()) {
                child.config().setSoLinger(0);
                child.channel.unsafe().closeForcibly();
            }
            listener.close(onClosed);
        }
    }
}
