package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.Channel;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Acceptor} of a server channel that has only the {@code socket} provider. It leaves the engine idle. If verbs is listed
 * too, it watches for a device, so that a {@link FabricAcceptor} can take over.
 */
final class SocketAcceptor extends Acceptor {
    private static final long LOOK_SECONDS = 3;

    private final InetSocketAddress address;
    private final Map<Provider, IOException> leftOut = new LinkedHashMap<>();
    private volatile @Nullable Future<?> nextLook;

    SocketAcceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress requested)
            throws IOException {
        super(channel, config, server, handler, requested);
        try {
            address = sockets.bind(requested);
        } catch (IOException e) {
            IOException error = new BindException(
                    "cannot listen on " + requested + ": " + FallbackLog.describe(Map.of(SocketCarrier.PROVIDER, e)));
            error.addSuppressed(e);
            throw error;
        }
        for (Provider provider : listed) {
            IOException absence = Catalog.knownAbsence(provider);
            if (absence != null) {
                leftOut.put(provider, absence);
            }
        }
        if (!leftOut.isEmpty()) {
            handler.engine().counters().increment(Counter.FALLBACKS_ABSENT);
            FallbackLog.report("Listening on", address, served(), leftOut);
        }
        lookLater();
    }

    private void lookLater() {
        if (leftOut.containsKey(Adapters.PROVIDER) && !address.getAddress().isLoopbackAddress()) {
            nextLook = channel.eventLoop().schedule(this::lookForDevice, LOOK_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** A machine with no device pays one look at a directory for this. */
    private void lookForDevice() {
        if (closed) {
            return; // The channel was closed on one loop while another was registering it.
        }
        if (Device.isNonePresent() || !Catalog.prepare(listed).isDone() || suffices(listed)) {
            lookLater();
        } else {
            server.onProviderArrived(this);
        }
    }

    private void stopLooking() {
        Future<?> look = nextLook;
        if (look != null) {
            look.cancel(false);
        }
    }

    @Override
    void onRegistered(TransportIoHandler handler) {
        super.onRegistered(handler);
        lookLater();
    }

    @Override
    void onDeregistered() {
        super.onDeregistered();
        stopLooking();
    }

    /** Tells whether this machine is known to lack all of these providers but {@code socket}, which is one of them. */
    static boolean suffices(List<Provider> providers) {
        return SocketCarrier.isOnlyProvider(providers.stream()
                .filter(provider -> Catalog.knownAbsence(provider) == null)
                .toList());
    }

    @Override
    List<Provider> served() {
        return List.of(SocketCarrier.PROVIDER);
    }

    @Override
    Map<Provider, IOException> leftOut() {
        return leftOut;
    }

    @Override
    InetSocketAddress address() {
        return address;
    }

    /** Does nothing for a channel that is between loops, since its next registration asks again. */
    @Override
    void offerNow() {
        if (channel.isRegistered() && channel.eventLoop().inEventLoop()) {
            server.acceptReady(this);
        }
    }

    @Override
    void offerLater() {
        LoopTasks.later(channel.eventLoop(), this::offerNow);
    }

    @Override
    void close(Runnable onClosed) {
        closed = true;
        stopLooking();
        sockets.close();
        while (hasNext()) {
            discardOneReady();
        }
        onClosed.run();
    }
}
