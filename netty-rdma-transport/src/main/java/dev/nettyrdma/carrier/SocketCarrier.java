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
        /**
         * Returns true only while writes may still be on their way to the socket's loop. Once the socket has seen a
         * write, whatever the kernel did not take waits for the peer to read, which can take any time.
         */
        @Override
        public boolean releasesPromptly() {
            return !hidden.calls.runsAtOnce();
        }
    };

    private final SocketCounters socketCounters;

    /** Set while the socket is off its loop, or on its way off. */
    private volatile boolean detached;

    private SocketCarrier(
            CarrierOwner owner, EpollSocketChannel socket, Counters counters, ChannelHandler mismatchDetector) {
        super(owner, socket, PROVIDER);
        socketCounters = new SocketCounters(owner.config(), counters);
        socket.pipeline().addFirst(mismatchDetector, socketCounters);
    }

    /** Takes over a socket that a listener has accepted. The caller then registers it on the owner's loop. */
    public static SocketCarrier accepted(CarrierOwner owner, EpollSocketChannel socket, Counters counters) {
        return new SocketCarrier(owner, socket, counters, new ProviderMismatch.OnServer(counters));
    }

    /**
     * Connects a new socket on the owner's loop, and calls one of the two callbacks. The caller enforces the connect
     * timeout.
     *
     * @return an action that cancels the connect, after which neither callback is called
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
        AtomicBoolean finished = new AtomicBoolean();
        Consumer<ChannelFuture> finish = done -> {
            if (finished.getAndSet(true)) {
                return;
            }
            if (done.isSuccess()) {
                onConnected.accept(carrier);
            } else {
                socket.close();
                onFailed.accept(HiddenChannel.asIoException(done.cause()));
            }
        };
        owner.eventLoop().register(socket).addListener((ChannelFuture registered) -> {
            ChannelFuture next = registered.isSuccess() ? socket.connect(remote, local) : registered;
            next.addListener((ChannelFuture done) -> finish.accept(done));
        });
        return () -> {
            if (!finished.getAndSet(true)) {
                socket.close();
            }
        };
    }

    /**
     * Takes the socket off its loop, so that it survives that loop's end. Call this just before the owner is
     * deregistered: Netty does both in tasks, and the owner's must come second.
     */
    public void detach() {
        if (!detached && hidden.channel.isOpen()) {
            detached = true;
            socketCounters.leaveLoop();
            hidden.channel.deregister();
        }
    }

    @Override
    public boolean isLeftBehind() {
        return detached && hidden.channel.eventLoop() != hidden.owner.eventLoop();
    }

    /** Registers a detached socket with the owner's loop, on that loop. */
    @Override
    public void resume() {
        if (!detached) {
            return;
        }
        detached = false;
        hidden.owner.eventLoop().register(hidden.newPromise()).addListener(registered -> {
            if (registered.isSuccess()) {
                // A channel that is registered anew has forgotten the events that it was waiting for.
                forgetReadRequest();
                hidden.channel.flush();
            } else {
                hidden.fail(registered.cause());
            }
        });
    }

    @Override
    void onLoopEnded() {
        if (detached) {
            hidden.channel.unsafe().closeForcibly();
        }
    }

    /** Counts the socket in the statistics of the loop that its owner has been registered with. */
    public void countIn(Counters counters) {
        socketCounters.joinLoop(counters);
    }

    @Override
    public CarrierOutput output() {
        return output;
    }
}
