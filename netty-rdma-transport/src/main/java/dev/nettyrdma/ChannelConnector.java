package dev.nettyrdma;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.connect.FallbackConnector;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One connect of an {@link RdmaChannel}, with its promise, its timeout and its cancellation. */
final class ChannelConnector implements FallbackConnector.Outcome {
    private final RdmaChannel channel;
    private final ChannelOpener opener;
    private final InetSocketAddress remote;
    private final ChannelPromise promise;
    private final StreamCarrier.Reader reader;
    private final FallbackConnector connector;
    private @Nullable Future<?> timeout;

    ChannelConnector(
            RdmaChannel channel,
            ChannelOpener opener,
            RdmaIoHandler handler,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            ChannelPromise promise) {
        this.channel = channel;
        this.opener = opener;
        this.remote = remote;
        this.promise = promise;
        reader = new StreamCarrier.Reader(channel);
        connector = new FallbackConnector(
                handler.engine(),
                channel.eventLoop(),
                channel.options().providersOr(handler.config()),
                channel.config().getConnectTimeoutMillis(),
                new FallbackConnector.Target(remote, local, reader, reader.window()),
                (onConnected, onFailed) -> SocketCarriers.connect(
                        channel,
                        handler.engine().counters(),
                        remote,
                        local,
                        carrier -> onConnected.accept(() -> use(carrier)),
                        onFailed),
                this);
    }

    void start() {
        int millis = channel.config().getConnectTimeoutMillis();
        if (millis > 0) {
            Runnable giveUp = () -> onFailed(new ConnectTimeoutException(
                    "connection timed out after " + millis + " ms: " + remote + ", over " + connector.describe()));
            timeout = channel.eventLoop().schedule(giveUp, millis, TimeUnit.MILLISECONDS);
        }
        if (!promise.isVoid()) {
            promise.addListener(future -> {
                if (future.isCancelled()) {
                    channel.closeQuietly();
                }
            });
        }
        if (channel.isOpen()) {
            connector.start();
        }
    }

    /** The channel has been closed, or has left its loop. */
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
        use(new StreamCarrier(reader, connection, channel.eventLoop()));
    }

    private void use(Carrier carrier) {
        stop();
        opener.onConnected(carrier, remote, promise);
    }

    @Override
    public void onFailed(IOException cause) {
        stop();
        promise.tryFailure(cause instanceof ConnectTimeoutException ? cause : channel.annotate(cause, remote));
        channel.closeQuietly();
    }
}
