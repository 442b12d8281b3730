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
 * Makes children of a listener's requests, on the loop that bound it.
 *
 * <p>A child normally accepts on the loop that it is registered with, which then owns its endpoint. But on TCP a client
 * can connect and write while its server is not accepting. So requests that the pipeline leaves waiting are accepted
 * here, up to the backlog, at the price of a relay if the child then goes to another loop.
 */
final class Acceptor {
    private static final System.Logger LOGGER = System.getLogger(Acceptor.class.getName());
    private static final long GRACE_MILLIS = 100;
    private static final int EARLY_WINDOW = 256 << 10;

    /** The server channel that the children are for. */
    interface Server {
        /** Makes a child that has neither a connection nor addresses yet. */
        SocketChannelCore newChild();

        /** Takes the children that the pipeline wants through {@link Acceptor#next}. This is called on the server's loop. */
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

    /** Children for the pipeline to take, on whichever loop it is. */
    private final Queue<SocketChannelCore> ready = new ConcurrentLinkedQueue<>();

    private final Set<Connection> handshaking = new HashSet<>();
    private boolean graceRunning;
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
        listener = new Listener(engine, handler.providersFor(config.options()), address, backlog, sockets, this::offer);
        this.address = listener.address();
    }

    InetSocketAddress address() {
        return address;
    }

    private void onSocket(EpollSocketChannel socket) {
        SocketChannelCore child = server.newChild();
        child.setup().carryWhenRegistered(socket);
        ready.add(child);
        listener.notifyLater();
    }

    private void offer() {
        EventLoop loop = channel.eventLoop();
        if (loop == home) {
            server.acceptReady(this);
        } else {
            offerElsewhere(loop);
        }
        if (listener.hasRequests() && !graceRunning && ready.size() + handshaking.size() < backlog) {
            graceRunning = true;
            home.schedule(this::acceptEarly, GRACE_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void offerElsewhere(EventLoop loop) {
        SocketChannelCore child = ready.isEmpty() && channel.config().isAutoRead() ? poll() : null;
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

    private void acceptEarly() {
        graceRunning = false;
        for (int room = backlog - ready.size() - handshaking.size(); room > 0; room--) {
            ConnectRequest request = listener.pollOlderThan(TimeUnit.MILLISECONDS.toNanos(GRACE_MILLIS));
            if (request == null) {
                break;
            }
            accept(request);
        }
        listener.notifyLater();
    }

    private void accept(ConnectRequest request) {
        SocketChannelCore child = childFor(request);
        StreamSink sink = new StreamSink(child);
        try {
            Connection connection = request.accept(engine, sink, Math.min(EARLY_WINDOW, sink.window()));
            handshaking.add(connection);
            connection.observe(() -> {
                if (connection.hasSettled() && handshaking.remove(connection)) {
                    child.setup().adoptEarly(new StreamCarrier(sink, connection, home));
                    ready.add(child);
                    listener.notifyLater();
                }
            });
        } catch (IOException e) {
            Level level = e instanceof ConnectRequest.Withdrawn ? Level.DEBUG : Level.WARNING;
            LOGGER.log(level, () -> "Cannot accept " + request.remoteAddress() + " on " + address + ": " + e);
        }
    }

    /** Has the channel offered a child on a later turn, if there is one. */
    void request() {
        if (!home.inEventLoop()) {
            LoopTasks.later(home, this::request);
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

    @Nullable
    SocketChannelCore next() {
        SocketChannelCore child = ready.poll();
        if (child != null) {
            LoopTasks.later(home, listener::notifyLater); // There is room in the backlog again.
            return child;
        }
        return home.inEventLoop() ? poll() : null;
    }

    private @Nullable SocketChannelCore poll() {
        ConnectRequest request = listener.pollOlderThan(0);
        return request == null ? null : childFor(request);
    }

    private SocketChannelCore childFor(ConnectRequest request) {
        SocketChannelCore child = server.newChild();
        child.setup().acceptWhenRegistered(request);
        return child;
    }

    /** For any thread. Those who were never handed to the pipeline are reset, as on TCP. */
    void close(Runnable onClosed) {
        if (!home.inEventLoop()) {
            if (!LoopTasks.later(home, () -> close(onClosed))) {
                onClosed.run(); // The listener goes with its loop.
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
