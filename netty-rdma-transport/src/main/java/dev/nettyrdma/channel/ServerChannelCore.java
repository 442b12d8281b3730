package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.management.ListenerStatus;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.status.Census;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.RecvByteBufAllocator;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@code RdmaServerChannel}. It creates an {@link Acceptor} when it is bound, and fires the
 * children from that down the pipeline.
 */
public final class ServerChannelCore extends ChannelCore implements Acceptor.Server {
    private static final System.Logger LOGGER = System.getLogger(ServerChannelCore.class.getName());

    private final RdmaServerChannelConfig config;
    private final Supplier<SocketChannelCore> children;
    private volatile @Nullable Acceptor acceptor;
    private volatile Census.@Nullable Entry entry;

    /**
     * Makes the core of a server channel.
     *
     * @param children makes a new channel whose parent is this one
     */
    public ServerChannelCore(
            Channel channel, ByteBufAllocator registeredAllocator, Supplier<SocketChannelCore> children) {
        super(channel);
        this.children = children;
        config = new RdmaServerChannelConfig(channel, this, registeredAllocator);
    }

    public RdmaServerChannelConfig config() {
        return config;
    }

    public boolean isActive() {
        return isOpen() && acceptor != null;
    }

    public @Nullable InetSocketAddress localAddress() {
        Acceptor current = acceptor;
        return current == null ? null : current.address();
    }

    @Override
    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {
        Acceptor current = acceptor;
        if (current != null) {
            current.onRegistered(handler);
            if (readInterest.isActive()) {
                current.requestChild();
            }
        }
        promise.setSuccess();
    }

    @Override
    public void doDeregister() {
        super.doDeregister();
        Acceptor current = acceptor;
        if (current != null) {
            current.onDeregistered();
        }
    }

    /**
     * Starts a bind, from any thread. Netty binds on the loop and expects the result at once, so a helper thread first looks
     * up the providers, which can block.
     */
    public ChannelFuture bind(SocketAddress address, ChannelPromise promise) {
        TransportIoHandler handler = handlerIfRegistered();
        CompletableFuture<Void> prepared = Catalog.prepare(
                handler != null && address instanceof InetSocketAddress local && !local.isUnresolved()
                        ? handler.rulesFor(config.options()).forListener(local)
                        : List.of());
        if (prepared.isDone()) {
            return channel.pipeline().bind(address, promise);
        }
        prepared.whenComplete((ignored, error) -> {
            if (!promise.isDone()) {
                channel.pipeline().bind(address, promise);
            }
        });
        return promise;
    }

    public void doBind(SocketAddress address) throws IOException {
        if (acceptor != null) {
            throw new AlreadyBoundException();
        }
        TransportIoHandler handler = handler();
        InetSocketAddress local = Addresses.local(address, handler.sockets());
        Acceptor bound;
        if (SocketAcceptor.suffices(handler.rulesFor(config.options()).forListener(local))) {
            config.useNettyAllocator();
            bound = new SocketAcceptor(channel, config, this, handler, local);
        } else {
            bound = new FabricAcceptor(channel, config, this, handler, local);
        }
        acceptor = bound;
        config.socketOptions().closeSpare();
        Map<Provider, IOException> crowdedOut = new LinkedHashMap<>();
        for (Provider provider : bound.rules.crowdedOutOf(local)) {
            crowdedOut.put(
                    provider,
                    new BindException(
                            "the rules give this port both socket and a provider that needs the same TCP port; give them different ports"));
        }
        if (!crowdedOut.isEmpty()) {
            LOGGER.log(
                    Level.WARNING, "Listening on " + bound.address() + " without " + FallbackLog.describe(crowdedOut));
        }
        entry = Census.addListener(() -> status(requireNonNull(acceptor), crowdedOut));
        if (readInterest.isActive()) {
            doBeginRead(); // The pipeline asked to read before the bind.
        }
    }

    private static ListenerStatus status(Acceptor bound, Map<Provider, IOException> crowdedOut) {
        return new ListenerStatus(
                ConnectionReport.text(bound.address()),
                bound.served().stream().map(Provider::name).toList(),
                Stream.of(bound.leftOut(), crowdedOut)
                        .filter(part -> !part.isEmpty())
                        .map(FallbackLog::describe)
                        .collect(Collectors.joining(", ")));
    }

    @Override
    public void onProviderArrived(SocketAcceptor source) {
        try {
            Acceptor successor = new FabricAcceptor(source, config, handler());
            acceptor = successor;
            LOGGER.log(
                    Level.INFO,
                    "A device has appeared, and the listener on " + source.address() + " has " + successor.served());
        } catch (IOException e) {
            LOGGER.log(
                    Level.WARNING,
                    "A device has appeared, but the listener on " + source.address() + " stays on socket until it is"
                            + " bound again: " + e.getMessage());
        }
    }

    public void doBeginRead() {
        readInterest.request();
        Acceptor current = acceptor;
        if (current != null) {
            current.requestChild();
        }
    }

    /** Makes a child, which inherits its listener's {@code SO_RCVBUF} as an accepted socket does. */
    @Override
    public SocketChannelCore newChild() {
        SocketChannelCore child = children.get();
        config.options().forwardIfSet(ChannelOption.SO_RCVBUF, child.config());
        return child;
    }

    @Override
    @SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
    public boolean acceptReady(Acceptor source) {
        if (!isReading() || !source.hasNext()) {
            return isReading();
        }
        RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
        handle.reset(config);
        do {
            SocketChannelCore child = source.next();
            if (child == null) {
                break;
            }
            handle.incMessagesRead(1);
            readInterest.onMessageRead();
            channel.pipeline().fireChannelRead(child.channel);
        } while (isOpen() && handle.continueReading());
        handle.readComplete();
        channel.pipeline().fireChannelReadComplete();
        readInterest.onReadComplete(config.isAutoRead());
        if (isReading()) {
            source.requestChild();
        }
        return isReading();
    }

    private boolean isReading() {
        return isOpen() && channel.isRegistered() && readInterest.isActive();
    }

    @Override
    boolean hasPlainSocket() {
        Acceptor current = acceptor;
        return current != null && current.served().contains(SocketCarrier.PROVIDER);
    }

    @Override
    boolean holdsResource() {
        return acceptor != null;
    }

    /**
     * Closes the listener. The port stays bound until each child that has been fired has accepted or rejected its
     * request, which it does on its own loop.
     */
    @Override
    void release(Runnable onReleased) {
        config.socketOptions().closeSpare();
        Census.Entry listed = entry;
        if (listed != null) {
            listed.remove();
        }
        Acceptor current = acceptor;
        if (current != null) {
            current.close(onReleased);
        }
    }
}
