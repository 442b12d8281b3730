package dev.nettyrdma.carrier;

import dev.nettyrdma.option.RdmaChannelConfig;
import dev.nettyrdma.option.TransportOptions;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Carries a channel that is registered with a loop other than its connection's home loop. A libfabric endpoint cannot
 * leave the domain of the loop that made it, so the connection stays there. A hidden second channel on the home loop,
 * the <em>twin</em>, takes it over, and this class relays bytes, user events and one-sided operations between the owner
 * and the twin.
 */
public final class RelayCarrier implements Carrier, OneSidedCarrier {
    /**
     * The hidden channel that has taken over the connection. Except for the first two, its methods are called on the
     * home loop.
     */
    public interface Twin {
        SocketChannel channel();

        /** Tells the twin how to find out whether the owner has flushed bytes that have yet to reach it. */
        void setRelayHasMore(BooleanSupplier hasMore);

        /** Tells whether the twin is active, and its connection has broken. */
        boolean isBroken();

        /** Exposes a region on the twin's connection, and reports any failure through the promise. */
        void expose(Region region, Promise<Region.Key> promise);

        /**
         * Queues a transfer on the twin's connection, taking ownership of it. Any failure is reported through the
         * transfer.
         */
        void submit(Transfer transfer);
    }

    /** The options that are copied to the twin, if the application has set them. */
    private static final List<ChannelOption<?>> FORWARDED_OPTIONS = List.of(
            ChannelOption.SO_RCVBUF,
            ChannelOption.SO_LINGER,
            ChannelOption.SO_SNDBUF,
            ChannelOption.SO_KEEPALIVE,
            ChannelOption.SO_REUSEADDR,
            ChannelOption.TCP_NODELAY,
            ChannelOption.IP_TOS);

    private final Twin twin;
    private final StreamCarrier connection;
    private final HiddenChannel hidden;
    private final RelayInput input;
    private final RelayOutput output;
    private @Nullable Future<?> periodicNotification;

    private RelayCarrier(CarrierOwner owner, Twin twin, StreamCarrier connection, long startOffset) {
        this.twin = twin;
        this.connection = connection;
        hidden = new HiddenChannel(owner, twin.channel());
        input = new RelayInput(hidden);
        output = new RelayOutput(hidden, startOffset, twin::isBroken);
        configure();
        twin.setRelayHasMore(() -> output.hasLeftBytes() || hidden.calls.hasQueued());
        twin.channel().pipeline().addLast(input);
    }

    /**
     * Registers a twin with a connection's home loop, and returns the carrier that relays through it.
     *
     * @param twin a channel that takes over the connection when it is registered
     * @param startOffset how many bytes the owner has given to the connection so far
     */
    public static RelayCarrier start(CarrierOwner owner, Twin twin, StreamCarrier connection, long startOffset) {
        RelayCarrier relay = new RelayCarrier(owner, twin, connection, startOffset);
        connection.home().register(relay.hidden.newPromise()).addListener(registered -> {
            if (!registered.isSuccess()) {
                connection.discardInputAfterHomeLoop();
                relay.hidden.onClosed();
            }
        });
        // Sends from before the move may still be reading the owner's buffers. The twin completes this empty write only
        // after they have finished, which marks their bytes as released.
        relay.output.send(Unpooled.EMPTY_BUFFER);
        return relay;
    }

    @Override
    public Provider provider() {
        return connection.provider();
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return hidden.channel.localAddress();
    }

    @Override
    public CarrierInput input() {
        return input;
    }

    @Override
    public void configure() {
        if (hidden.channel.isOpen()) {
            RdmaChannelConfig config = hidden.owner.config();
            FORWARDED_OPTIONS.forEach(option -> config.options().forwardIfSet(option, hidden.channel.config()));
            hidden.channel.config().setAllocator(config.getAllocator());
            // Other options can change this one's default, so it is passed on even if it has not been set.
            hidden.channel
                    .config()
                    .setOption(
                            TransportOptions.LIVENESS_TIMEOUT_MILLIS,
                            config.options().get(TransportOptions.LIVENESS_TIMEOUT_MILLIS));
        }
    }

    @Override
    public void notifyLater() {
        hidden.notifyLater();
    }

    /**
     * Starts or stops a timer that notifies the owner every second. A loop that is shutting down runs no timers, so
     * none is started there; its I/O handler polls the closing channels instead.
     */
    @Override
    public void setNotifyPeriodically(boolean on) {
        if (periodicNotification != null) {
            periodicNotification.cancel(false);
        }
        EventLoop loop = hidden.owner.eventLoop();
        periodicNotification = on && !loop.isShuttingDown()
                ? loop.scheduleAtFixedRate(this::notifyLater, 1, 1, TimeUnit.SECONDS)
                : null;
    }

    @Override
    public @Nullable IOException failure() {
        return hidden.failure();
    }

    @Override
    public void close(Consumer<@Nullable IOException> onClosed) {
        input.discard();
        hidden.calls.run(() -> hidden.channel.close(hidden.newPromise()).addListener(closed -> {
            Throwable cause = closed.cause();
            if (cause instanceof RejectedExecutionException) {
                cause = HiddenChannel.closedWithFirstLoop();
            }
            onClosed.accept(
                    cause != null && hidden.owner.config().getSoLinger() > 0
                            ? HiddenChannel.asIoException(cause)
                            : null);
        }));
    }

    @Override
    public CarrierOutput output() {
        return output;
    }

    @Override
    public boolean isBroken() {
        return failure() != null || output.foundBroken();
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) {
        hidden.calls.run(() -> twin.expose(region, promise));
    }

    @Override
    public void submit(Transfer transfer, Source flushed, long flushedEnd) throws IOException {
        // The twin orders a transfer after the bytes that it has been given. So all that were flushed earlier must go
        // to it first, even beyond the usual limit on unreleased bytes.
        output.takeUpTo(flushed, flushedEnd);
        hidden.calls.run(() -> twin.submit(transfer));
    }
}
