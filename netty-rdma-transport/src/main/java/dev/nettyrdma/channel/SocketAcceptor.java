package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.Channel;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The {@link Acceptor} of a server channel that has only the {@code socket} provider. It leaves the engine idle. */
final class SocketAcceptor extends Acceptor {
    private final InetSocketAddress address;
    private final Map<Provider, IOException> leftOut = new LinkedHashMap<>();

    SocketAcceptor(
            Channel channel,
            RdmaServerChannelConfig config,
            Server server,
            TransportIoHandler handler,
            InetSocketAddress requested)
            throws IOException {
        super(channel, config, server, handler);
        try {
            address = sockets.bind(requested);
        } catch (IOException e) {
            IOException error = new BindException(
                    "cannot listen on " + requested + ": " + FallbackLog.describe(Map.of(SocketCarrier.PROVIDER, e)));
            error.addSuppressed(e);
            throw error;
        }
        for (Provider provider : rules.forListener(requested)) {
            IOException absence = Catalog.knownAbsence(provider);
            if (absence != null) {
                leftOut.put(provider, absence);
            }
        }
        if (!leftOut.isEmpty()) {
            handler.engine().counters().increment(Counter.FALLBACKS_ABSENT);
            FallbackLog.report("Listening on", address, served(), leftOut);
        }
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
        sockets.close();
        while (hasNext()) {
            discardOneReady();
        }
        onClosed.run();
    }
}
