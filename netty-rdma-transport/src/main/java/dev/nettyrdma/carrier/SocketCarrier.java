package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.provider.OpenFiles;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries a channel over the {@code socket} provider: plain TCP with no framing of ours, on a hidden epoll channel. */
public final class SocketCarrier extends HiddenChannelCarrier {
    /** The provider that this class stands for. */
    public static final Provider PROVIDER = Providers.SOCKET;

    private final HiddenChannelOutput output = new HiddenChannelOutput(hidden, 0) {
        /** What the kernel has not taken at once, the peer has no room for. Only queued calls are worth waiting for. */
        @Override
        public boolean releasesPromptly() {
            return !hidden.calls.runsAtOnce();
        }
    };

    private SocketCarrier(
            CarrierOwner owner, EpollSocketChannel socket, Counters counters, ChannelHandler mismatchDetector) {
        super(owner, socket, PROVIDER);
        socket.pipeline().addFirst(mismatchDetector, new SocketCounters(owner.config(), counters));
    }

    /** Takes over a socket that a listener has accepted. The caller then registers it on the owner's loop. */
    public static SocketCarrier accepted(CarrierOwner owner, EpollSocketChannel socket, Counters counters) {
        return new SocketCarrier(owner, socket, counters, new ProviderMismatch.OnServer());
    }

    /**
     * Connects a new socket on the owner's loop, and calls one of the two callbacks.
     *
     * @return an action that abandons the connect, after which neither is called
     */
    public static Runnable connect(
            CarrierOwner owner,
            Counters counters,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            Consumer<Carrier> onConnected,
            Consumer<IOException> onFailed) {
        EpollSocketChannel socket;
        try {
            socket = OpenFiles.socket(EpollSocketChannel::new);
        } catch (SocketException e) {
            onFailed.accept(e);
            return () -> {};
        }
        SocketCarrier carrier;
        try {
            socket.config().setConnectTimeoutMillis(0);
            carrier = new SocketCarrier(owner, socket, counters, new ProviderMismatch.OnClient());
        } catch (RuntimeException e) {
            socket.unsafe().closeForcibly();
            onFailed.accept(new IOException("the socket refused an option: " + e.getMessage(), e));
            return () -> {};
        }
        AtomicBoolean settled = new AtomicBoolean();
        Consumer<ChannelFuture> finish = done -> {
            if (settled.getAndSet(true)) {
                return;
            }
            if (done.isSuccess()) {
                onConnected.accept(carrier);
            } else {
                socket.close();
                onFailed.accept(done.cause() instanceof IOException cause ? cause : new IOException(done.cause()));
            }
        };
        owner.eventLoop().register(socket).addListener((ChannelFuture registered) -> {
            ChannelFuture next = registered.isSuccess() ? socket.connect(remote, local) : registered;
            next.addListener((ChannelFuture done) -> finish.accept(done));
        });
        return () -> {
            if (!settled.getAndSet(true)) {
                socket.close();
            }
        };
    }

    @Override
    public CarrierOutput output() {
        return output;
    }
}
