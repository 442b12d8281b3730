package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.CarrierOwner;
import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.carrier.StreamSink;
import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.connect.FallbackConnector;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code connect} that has not finished. A {@link FallbackConnector} tries the providers, and this class
 * adds what Netty expects: the promise, its cancellation, and {@code CONNECT_TIMEOUT_MILLIS}. It belongs to the
 * channel's loop.
 */
final class PendingConnect implements FallbackConnector.Outcome {
    private final Channel channel;
    private final NettyUnsafe netty;
    private final InetSocketAddress remote;
    private final ChannelPromise promise;
    private final Consumer<StreamCarrier> onConnected;
    private final StreamSink sink;
    private final FallbackConnector connector;
    private @Nullable Future<?> timeout;

    /**
     * Prepares the connect. This class fails the promise on an error; on success, one of the callbacks must complete it.
     */
    PendingConnect(
            Channel channel,
            NettyUnsafe netty,
            CarrierOwner owner,
            TransportIoHandler handler,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            ChannelPromise promise,
            Consumer<StreamCarrier> onConnected,
            Consumer<SocketCarrier> onSocketConnected) {
        this.channel = channel;
        this.netty = netty;
        this.remote = remote;
        this.promise = promise;
        this.onConnected = onConnected;
        sink = new StreamSink(owner);
        FallbackConnector.PlainSocket plainSocket = (succeeded, failed) -> SocketCarrier.connect(
                channel,
                handler.sockets(),
                handler.engine().counters(),
                remote,
                local,
                socket -> succeeded.accept(() -> {
                    stop();
                    onSocketConnected.accept(socket);
                }),
                failed);
        connector = new FallbackConnector(
                handler.engine(),
                channel.eventLoop(),
                handler.rulesFor(owner.config().options()).forConnection(remote.getAddress(), remote.getPort()),
                channel.config().getConnectTimeoutMillis(),
                new FallbackConnector.Target(remote, local, sink, sink.window(), handler.paths()),
                plainSocket,
                this);
    }

    void start() {
        int millis = channel.config().getConnectTimeoutMillis();
        if (millis > 0) {
            Runnable onTimeout = () -> onFailed(new ConnectTimeoutException(
                    "connection timed out after " + millis + " ms: " + remote + ", over " + connector.describe()));
            timeout = channel.eventLoop().schedule(onTimeout, millis, TimeUnit.MILLISECONDS);
        }
        if (!promise.isVoid()) {
            promise.addListener(future -> {
                if (future.isCancelled()) {
                    ChannelTasks.closeQuietly(channel);
                }
            });
        }
        if (channel.isOpen()) {
            connector.start();
        }
    }

    /** Says why each provider that came before the one that connected was not used. */
    String whyNotFirst() {
        return connector.describeFailures();
    }

    /** Abandons the connect and fails its promise, because the channel has been closed or deregistered. */
    void cancel() {
        stop();
        promise.tryFailure(new ClosedChannelException());
    }

    private void stop() {
        connector.cancel();
        if (timeout != null) {
            timeout.cancel(false);
        }
    }

    @Override
    public void onConnected(Connection connection) {
        stop();
        onConnected.accept(new StreamCarrier(sink, connection, channel.eventLoop()));
    }

    @Override
    public void onFailed(IOException cause) {
        stop();
        promise.tryFailure(
                cause instanceof ConnectTimeoutException ? cause : netty.annotateConnectFailure(cause, remote));
        ChannelTasks.closeQuietly(channel);
    }
}
