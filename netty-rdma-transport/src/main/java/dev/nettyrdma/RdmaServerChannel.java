package dev.nettyrdma;

import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ServerSocketChannel} that accepts {@link RdmaChannel}s. It listens on one port number with each listed
 * provider that can serve its address.
 */
public final class RdmaServerChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final RdmaServerChannelConfig config = new RdmaServerChannelConfig(this);
    private final ReadInterest interest = new ReadInterest();
    private final CompletableFuture<Void> portFreed = new CompletableFuture<>();

    private volatile boolean open = true;
    private volatile @Nullable RdmaIoHandler handler;
    private volatile @Nullable Acceptor acceptor;
    private @Nullable IoRegistration registration;

    /** Makes a server channel. */
    public RdmaServerChannel() {}

    @Override
    public ServerSocketChannelConfig config() {
        return config;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && acceptor != null;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return (InetSocketAddress) super.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return null;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        Acceptor current = acceptor;
        return current == null ? null : current.address();
    }

    @Override
    public ChannelFuture bind(SocketAddress address) {
        return bind(address, newPromise());
    }

    /** Netty binds on the loop and at once, so whatever could block there is done first, on another thread. */
    @Override
    public ChannelFuture bind(SocketAddress address, ChannelPromise promise) {
        RdmaIoHandler current = handler;
        List<Provider> providers = current == null ? List.of() : config.options.providersOr(current.config());
        CompletableFuture<Void> prepared = Catalog.prepare(providers);
        if (prepared.isDone()) {
            return pipeline().bind(address, promise);
        }
        prepared.whenComplete((ignored, error) -> {
            if (!promise.isDone()) {
                pipeline().bind(address, promise);
            }
        });
        return promise;
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        RdmaIoHandler current = handler;
        if (acceptor != null) {
            throw new AlreadyBoundException();
        }
        if (current == null) {
            throw new IllegalStateException("the channel is not registered to an event loop");
        }
        acceptor =
                new Acceptor(this, current, config.options.providersOr(current.config()), Addresses.resolved(address));
        if (interest.isActive()) {
            doBeginRead(); // The read came before the bind.
        }
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandle.isServedBy(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        ((Io) unsafe()).registerWith(eventLoop(), promise, current -> {
            registration = current;
            handler = current.attachment();
            promise.setSuccess();
        });
    }

    @Override
    protected void doDeregister() {
        handler = null;
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    @Override
    protected void doBeginRead() {
        interest.request();
        Acceptor current = acceptor;
        if (current != null) {
            current.request();
        }
    }

    /** Fires the children that the pipeline has asked for. */
    @SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
    void acceptReady(Acceptor source) {
        if (!isReading() || !source.hasNext()) {
            return;
        }
        RecvByteBufAllocator.Handle handle = unsafe().recvBufAllocHandle();
        handle.reset(config);
        do {
            RdmaChannel child = source.next();
            if (child == null) {
                break;
            }
            handle.incMessagesRead(1);
            interest.satisfy();
            pipeline().fireChannelRead(child);
        } while (open && handle.continueReading());
        handle.readComplete();
        pipeline().fireChannelReadComplete();
        interest.endLoop(config.isAutoRead());
        if (isReading()) {
            source.request();
        }
    }

    private boolean isReading() {
        return open && isRegistered() && interest.isActive();
    }

    OptionTable options() {
        return config.options;
    }

    void onAutoReadCleared() {
        interest.clear(this);
    }

    @Override
    protected void doClose() {
        open = false;
        Acceptor current = acceptor;
        if (current != null) {
            current.close(() -> portFreed.complete(null));
        }
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Io();
    }

    private final class Io extends AbstractUnsafe implements RdmaIoHandle {
        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            safeSetFailure(promise, new UnsupportedOperationException());
        }

        @Override
        public void close() {
            close(voidPromise());
        }

        /** The port stays taken until the children that were fired have reached their loops. */
        @Override
        public void close(ChannelPromise promise) {
            if (acceptor == null || promise.isVoid()) {
                super.close(promise);
            } else if (promise.setUncancellable()) {
                super.close(voidPromise());
                closeFuture().addListener(closed -> portFreed.thenRun(() -> safeSetSuccess(promise)));
            }
        }
    }
}
