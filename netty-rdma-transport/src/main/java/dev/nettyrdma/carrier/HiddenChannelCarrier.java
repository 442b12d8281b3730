package dev.nettyrdma.carrier;

import dev.nettyrdma.option.RdmaChannelConfig;
import dev.nettyrdma.option.TransportOptions;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The base of the carriers that do their I/O through a {@link HiddenChannel}: the {@link SocketCarrier} and the
 * {@link RelayCarrier}. It provides the input, the options and the life cycle, and a subclass adds the output.
 */
abstract class HiddenChannelCarrier implements Carrier {
    /** The options that are copied to the hidden channel, if the application has set them. */
    private static final List<ChannelOption<?>> FORWARDED_OPTIONS = List.of(
            ChannelOption.SO_RCVBUF,
            ChannelOption.SO_LINGER,
            ChannelOption.SO_SNDBUF,
            ChannelOption.SO_KEEPALIVE,
            ChannelOption.SO_REUSEADDR,
            ChannelOption.TCP_NODELAY,
            ChannelOption.IP_TOS,
            TransportOptions.LIVENESS_TIMEOUT_MILLIS);

    final HiddenChannel hidden;

    private final Provider provider;
    private final HiddenChannelInput input;
    private @Nullable Future<?> periodicNotification;

    /** Takes over a channel that is not registered yet, and adds the last handler to its pipeline. */
    HiddenChannelCarrier(CarrierOwner owner, SocketChannel channel, Provider provider) {
        this.provider = provider;
        hidden = new HiddenChannel(owner, channel);
        input = new HiddenChannelInput(hidden);
        configure();
        channel.pipeline().addLast(input);
    }

    @Override
    public final Provider provider() {
        return provider;
    }

    @Override
    public final @Nullable InetSocketAddress localAddress() {
        return hidden.channel.localAddress();
    }

    @Override
    public final CarrierInput input() {
        return input;
    }

    /** Has the next request for input reach the hidden channel, even if an earlier one was never answered. */
    final void forgetReadRequest() {
        input.forgetReadRequest();
    }

    @Override
    public final void configure() {
        if (hidden.channel.isOpen()) {
            RdmaChannelConfig config = hidden.owner.config();
            FORWARDED_OPTIONS.forEach(option -> config.options().forwardIfSet(option, hidden.channel.config()));
            hidden.channel.config().setAllocator(config.getAllocator());
        }
    }

    @Override
    public final void notifyLater() {
        hidden.notifyLater();
    }

    /**
     * Starts or stops a timer that notifies the owner every second. A loop that is shutting down runs no timers, so
     * none is started there; its I/O handler polls the closing channels instead.
     */
    @Override
    public final void setNotifyPeriodically(boolean on) {
        if (periodicNotification != null) {
            periodicNotification.cancel(false);
        }
        EventLoop loop = hidden.owner.eventLoop();
        periodicNotification = on && !loop.isShuttingDown()
                ? loop.scheduleAtFixedRate(this::notifyLater, 1, 1, TimeUnit.SECONDS)
                : null;
    }

    @Override
    public final @Nullable IOException failure() {
        return hidden.failure();
    }

    @Override
    public final void close(Consumer<@Nullable IOException> onClosed) {
        input.discard();
        hidden.calls.run(() -> hidden.channel.close(hidden.newPromise()).addListener(closed -> {
            Throwable cause = closed.cause();
            if (cause instanceof RejectedExecutionException) {
                onLoopEnded();
                cause = HiddenChannel.closedWithFirstLoop();
            }
            onClosed.accept(
                    cause != null && hidden.owner.config().getSoLinger() > 0
                            ? HiddenChannel.asIoException(cause)
                            : null);
        }));
    }

    /** Frees what a close could not, because the hidden channel's loop has ended. That loop closes its own channels. */
    void onLoopEnded() {}
}
