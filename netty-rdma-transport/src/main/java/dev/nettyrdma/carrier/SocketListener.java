package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Listener;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.OpenFiles;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.UncheckedBooleanSupplier;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Listens with the {@code socket} provider on behalf of a server channel. It wraps a hidden server channel of Netty's, which
 * accepts only after a call of {@link #acceptOne}. It belongs to the server channel's loop, and the hidden
 * channel follows that channel from one loop to the next.
 */
public final class SocketListener implements Listener.PlainSocket {
    private static final List<ChannelOption<?>> FORWARDED_OPTIONS = List.of(
            ChannelOption.SO_BACKLOG, ChannelOption.SO_REUSEADDR, ChannelOption.SO_RCVBUF, ChannelOption.TCP_FASTOPEN);

    /** The most sockets that one wake-up accepts. In a storm, one for each would let the kernel's backlog overflow. */
    private static final int ACCEPTS_PER_TURN = 16;

    private final Channel serverChannel;
    private final RdmaServerChannelConfig config;
    private final PlainSockets kind;
    private volatile Consumer<SocketChannel> onAccepted;
    private final Consumer<IOException> onFailure;
    private volatile @Nullable ServerSocketChannel socket;

    /** Completes when the hidden channel has left its last loop. Netty deregisters from a task, so that is not at once. */
    private volatile CompletableFuture<Void> deregistered = CompletableFuture.completedFuture(null);

    /** Whether the hidden channel is registered with the server channel's loop, and is not about to leave it. */
    private volatile boolean registered;

    /** Whether {@link #acceptOne} was called while the hidden channel was not registered. */
    private volatile boolean acceptPending;

    /** Whether {@link #acceptOne} has been called since the last accept. */
    private volatile boolean wanted;

    /**
     * Prepares a listener, which {@link #bind} opens.
     *
     * @param onFailure called, on any loop, if the socket closes although {@link #close} was not called
     */
    public SocketListener(
            Channel serverChannel,
            RdmaServerChannelConfig config,
            PlainSockets kind,
            Consumer<SocketChannel> onAccepted,
            Consumer<IOException> onFailure) {
        this.serverChannel = serverChannel;
        this.config = config;
        this.kind = kind;
        this.onAccepted = onAccepted;
        this.onFailure = onFailure;
    }

    /**
     * Opens and binds the socket, and returns the address with its port. The result is known at once, because the hidden
     * channel registers and binds synchronously when it is called on its own loop.
     */
    @Override
    public InetSocketAddress bind(InetSocketAddress address) throws IOException {
        ServerSocketChannel opened =
                OpenFiles.socket(() -> config.socketOptions().takeSpare() instanceof ServerSocketChannel spare
                        ? spare
                        : kind.newServerSocket());
        try {
            FORWARDED_OPTIONS.forEach(option -> config.options().forwardIfSet(option, opened.config()));
            config.socketOptions().attach(opened);
        } catch (RuntimeException e) {
            opened.unsafe().closeForcibly();
            throw new SocketException(e.getMessage(), e);
        }
        opened.config().setAutoRead(false).setRecvByteBufAllocator(AcceptLimit::new);
        opened.pipeline().addLast(new Events());
        ChannelFuture registration = serverChannel.eventLoop().register(opened);
        ChannelFuture bound = registration.cause() == null ? opened.bind(address) : registration;
        if (!bound.isSuccess()) {
            opened.close();
            IOException error = new BindException(bound.isDone() ? bound.cause().getMessage() : "the bind was put off");
            error.initCause(bound.cause());
            throw error;
        }
        socket = opened;
        registered = true;
        opened.closeFuture().addListener(closed -> {
            if (opened.equals(socket)) {
                onFailure.accept(new SocketException("The listening socket closed with its event loop"));
            }
        });
        return new InetSocketAddress(address.getAddress(), opened.localAddress().getPort());
    }

    @Override
    public boolean isForIpv4Alone() {
        ServerSocketChannel current = socket;
        return current != null && current.localAddress().getAddress() instanceof Inet4Address;
    }

    /** Returns this socket for a {@link Listener} that starts later, whose bind neither opens nor closes it. */
    public Listener.PlainSocket asAlreadyBound() {
        return new Listener.PlainSocket() {
            @Override
            public InetSocketAddress bind(InetSocketAddress address) {
                return address;
            }

            @Override
            public boolean isForIpv4Alone() {
                return SocketListener.this.isForIpv4Alone();
            }

            @Override
            public void close() {}
        };
    }

    /** Replaces the callback that gets the accepted sockets. */
    public void passSocketsTo(Consumer<SocketChannel> callback) {
        onAccepted = callback;
    }

    /** The only handler of the hidden channel. */
    final class Events extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object child) {
            wanted = false;
            onAccepted.accept((SocketChannel) child);
        }

        /**
         * Passes a failed accept on to the server channel's pipeline. {@code ServerBootstrap} reacts by turning
         * auto-read off for a second, after which the server channel asks for connections again.
         */
        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            // Turning auto-read off cancels the pending read, which would otherwise retry the accept at once.
            ctx.channel().config().setAutoRead(true).setAutoRead(false);
            serverChannel.pipeline().fireExceptionCaught(cause);
            if (serverChannel.config().isAutoRead()) {
                acceptOne();
            }
        }
    }

    /** Lets the hidden channel's read loop go on accepting for as long as each socket leads to a request for another. */
    private final class AcceptLimit extends RecvByteBufAllocator.DelegatingHandle
            implements RecvByteBufAllocator.ExtendedHandle {
        private int left;

        AcceptLimit() {
            super(new ServerChannelRecvByteBufAllocator().newHandle());
        }

        @Override
        public void reset(ChannelConfig ignored) {
            left = ACCEPTS_PER_TURN;
        }

        @Override
        public boolean continueReading() {
            return wanted && registered && socket != null && --left > 0;
        }

        @Override
        public boolean continueReading(UncheckedBooleanSupplier maybeMore) {
            return continueReading();
        }
    }

    /** Asks the socket for one read, which passes what it accepts to the callback. Does nothing unless it is bound. */
    public void acceptOne() {
        ServerSocketChannel current = socket;
        acceptPending = !registered;
        if (current != null && registered) {
            wanted = true;
            current.read();
        }
    }

    /** Takes the socket off the loop that the server channel is leaving. Clients wait in the kernel's backlog. */
    public void suspend() {
        ServerSocketChannel current = socket;
        acceptPending = false;
        if (current != null && registered) {
            registered = false;
            CompletableFuture<Void> done = new CompletableFuture<>();
            deregistered = done;
            current.deregister(new DefaultChannelPromise(current, ImmediateEventExecutor.INSTANCE))
                    .addListener(ignored -> done.complete(null));
        }
    }

    /** Puts the socket on the loop that the server channel is being registered with, once it has left the last. */
    public void resume() {
        EventLoop loop = serverChannel.eventLoop();
        deregistered.thenRun(() -> LoopTasks.later(loop, this::registerIfDue));
    }

    /** Registers the hidden channel, unless the server channel has closed or moved on since this was queued. */
    private void registerIfDue() {
        ServerSocketChannel current = socket;
        if (current == null
                || !serverChannel.isRegistered()
                || !serverChannel.eventLoop().inEventLoop()
                || registered
                || !deregistered.isDone()) {
            return;
        }
        registered = true;
        if (serverChannel.eventLoop().register(current).isSuccess() && acceptPending) {
            acceptOne();
        }
    }

    /** Closes the socket at once. While the server channel is not registered, any thread may call this. */
    @Override
    public void close() {
        ServerSocketChannel current = socket;
        socket = null;
        if (current != null && registered) {
            current.close();
        } else if (current != null) {
            current.unsafe().closeForcibly();
        }
    }
}
