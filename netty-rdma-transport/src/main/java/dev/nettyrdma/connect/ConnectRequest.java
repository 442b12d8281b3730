package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import dev.nettyrdma.stream.Sink;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/**
 * A client that waits for an answer. It comes from the listener's loop and is usually accepted on another, so it is
 * settled once, under its lock; the listener stays open until then.
 */
public final class ConnectRequest {
    private final ListeningEndpoint listener;
    private final Info info;
    private final Hello hello;
    private final LinkFactory links;
    private final @Nullable InetSocketAddress remoteAddress;
    private final @Nullable InetSocketAddress localAddress;
    private final long arrivalNanos = System.nanoTime();
    private boolean settled;

    ConnectRequest(ListeningEndpoint listener, Info info, Hello hello, LinkFactory links) {
        this.links = links;
        this.listener = listener;
        this.info = info;
        this.hello = hello;
        remoteAddress = info.destination();
        localAddress = listener.provider().requestsNameLocalAddress() ? info.source() : listener.address();
    }

    /** The client went away, or the listener gave it up, before it could be accepted. */
    public static final class Withdrawn extends SocketException {
        Withdrawn(String reason) {
            super("Connection reset: " + reason);
        }
    }

    /** Accepts on the calling loop. The connection is established a moment later. */
    public synchronized Connection accept(Engine engine, Sink sink, int window) throws IOException {
        if (settled) {
            throw new Withdrawn("the listener closed, or the channel was not registered in time");
        }
        Connection connection;
        try {
            LoopDomain domain =
                    LoopDomain.findOrOpen(engine, listener.provider(), info.queueDepth(Geometry.DEFAULT.queueDepth()));
            domain.checkRoom();
            LinkFactory.Prepared prepared = links.prepare(engine);
            connection = new Connection(domain, domain.domain().openEndpoint(info), prepared, sink, window);
        } catch (IOException | RuntimeException e) {
            reject(Rejection.RESOURCES);
            if (e instanceof FabricException error) {
                // verbs cannot make a queue pair for a request that its client has taken back.
                throw error.errno() == Errno.INVALID ? new Withdrawn(e.toString()) : Diagnosis.ofSetUp(error);
            }
            throw e;
        }
        try {
            connection.accept(hello);
        } catch (IOException e) {
            reject(Rejection.NOT_ACCEPTED);
            throw new Withdrawn(String.valueOf(e.getMessage()));
        }
        settle();
        return connection;
    }

    /** For any thread. Does nothing if the request is settled. */
    public synchronized void reject(Rejection reason) {
        if (!settled) {
            listener.reject(info, reason);
            settle();
        }
    }

    private void settle() {
        settled = true;
        info.close();
        listener.onSettled(this);
    }

    long ageNanos(long nowNanos) {
        return nowNanos - arrivalNanos;
    }

    public Provider provider() {
        return links.provider();
    }

    public @Nullable InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    /** On tcp this is the listener's address, which may be a wildcard. The connection knows better. */
    public @Nullable InetSocketAddress localAddress() {
        return localAddress;
    }
}
