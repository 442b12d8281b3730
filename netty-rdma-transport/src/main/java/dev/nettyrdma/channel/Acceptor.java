package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketListener;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.ProviderRules;
import io.netty.channel.Channel;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Listens for a bound server channel, and offers that its children. This base class has the queue of children and the
 * {@code socket} provider's listener, whose sockets it offers as soon as they are accepted. The server channel calls it
 * on the channel's loop.
 */
abstract class Acceptor {
    /** The server channel that the children are for. */
    interface Server {
        /** Makes a child that has neither a connection nor addresses yet. */
        SocketChannelCore newChild();

        /**
         * Fires as many children as the pipeline wants, taking them from {@link Acceptor#next}, and tells whether it
         * wants more. This is called on the server channel's loop.
         */
        boolean acceptReady(Acceptor source);

        /** Reports, on the server channel's loop, that this machine now has a provider that it lacked at the bind. */
        void onProviderArrived(SocketAcceptor source);
    }

    final Channel channel;
    final Server server;
    final SocketListener sockets;
    final ProviderRules rules;

    /** The providers that the rules give the address as it was asked for, which can have port 0. */
    final List<Provider> listed;

    /** The children that wait for the pipeline. It is concurrent because an earlier loop may still add to it. */
    final Queue<SocketChannelCore> ready;

    volatile boolean closed;

    Acceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress requested) {
        this.channel = channel;
        this.server = server;
        rules = handler.rulesFor(config.options());
        listed = rules.forListener(requested);
        sockets = new SocketListener(channel, config, handler.sockets(), this::onSocket, this::onFailure);
        ready = new LinkedBlockingQueue<>();
    }

    /** Makes the successor of an acceptor, with the same socket and children. It starts with {@link #takeSocketsOver}. */
    Acceptor(Acceptor before) {
        channel = before.channel;
        server = before.server;
        rules = before.rules;
        listed = before.listed;
        sockets = before.sockets;
        ready = before.ready;
    }

    final void takeSocketsOver() {
        sockets.passSocketsTo(this::onSocket);
    }

    abstract InetSocketAddress address();

    /** Offers the waiting children to the server channel, at once if this thread may. */
    abstract void offerNow();

    /** Has the waiting children offered after the caller has returned. */
    abstract void offerLater();

    /** Stops listening, and runs the callback once the port is free. Any thread may call this. */
    abstract void close(Runnable onClosed);

    /** Returns the providers that the channel is listening with. Any thread may call this. */
    abstract List<Provider> served();

    /** Says why each of the listed providers that could not be bound was left out. Any thread may call this. */
    abstract Map<Provider, IOException> leftOut();

    /** Makes a child that can say why it is not on its first provider. */
    final SocketChannelCore newChild() {
        SocketChannelCore child = server.newChild();
        child.setup().report().setWhyNotFirst(() -> whyNotFirst(child));
        return child;
    }

    private String whyNotFirst(SocketChannelCore child) {
        InetSocketAddress client = child.remoteAddress();
        if (client == null) {
            return "";
        }
        Map<Provider, IOException> leftOut = leftOut();
        return rules.forConnection(client.getAddress(), address().getPort()).stream()
                .takeWhile(provider -> provider != child.provider())
                .map(provider -> provider + " ["
                        + (leftOut.containsKey(provider)
                                ? leftOut.get(provider).getMessage()
                                : "the client did not connect over it")
                        + "]")
                .collect(Collectors.joining(", "));
    }

    /** Stops watching the plain socket, because the server channel is leaving its loop. */
    void onDeregistered() {
        sockets.suspend();
    }

    /** Has everything follow the server channel to the loop that it is now being registered with. */
    void onRegistered(TransportIoHandler handler) {
        sockets.resume();
    }

    private void onSocket(SocketChannel socket) {
        SocketChannelCore child = newChild();
        child.setup().adoptSocketWhenRegistered(socket);
        addReady(child);
        offerNow();
    }

    final void addReady(SocketChannelCore child) {
        ready.add(child);
        if (closed) {
            discardOneReady();
        }
    }

    /** Asks for the next child, which the server channel is offered later if there is one. */
    final void requestChild() {
        if (ready.isEmpty()) {
            sockets.acceptOne();
        }
        if (hasNext()) {
            offerLater();
        }
    }

    boolean hasNext() {
        return !ready.isEmpty();
    }

    /** Returns the next child for the pipeline, or null. Only {@link Server#acceptReady} may call this. */
    @Nullable
    SocketChannelCore next() {
        return ready.poll();
    }

    /** Closes the server channel with a reason, since it would otherwise look alive and accept nothing. */
    public final void onFailure(IOException cause) {
        Runnable fail = () -> {
            if (channel.isOpen()) {
                channel.pipeline().fireExceptionCaught(cause);
                ChannelTasks.closeQuietly(channel);
            }
        };
        ChannelTasks.onOwnLoop(channel, fail, channel.unsafe()::closeForcibly);
    }

    /** Resets a connection that never reached the pipeline, as TCP does. */
    final void discardOneReady() {
        SocketChannelCore child = ready.poll();
        if (child != null) {
            child.config().setSoLinger(0);
            child.channel.unsafe().closeForcibly();
        }
    }
}
