package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaServerChannelConfig;
import dev.nettyrdma.provider.FallbackLog;
import io.netty.channel.Channel;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.Map;

/** The {@link Acceptor} of a server channel that lists only the {@code socket} provider. It leaves the engine idle. */
final class SocketAcceptor extends Acceptor {
    private final InetSocketAddress address;

    SocketAcceptor(Channel channel, RdmaServerChannelConfig config, Server server, InetSocketAddress requested)
            throws IOException {
        super(channel, config, server);
        try {
            address = sockets.bind(requested);
        } catch (IOException e) {
            IOException error = new BindException(
                    "cannot listen on " + requested + ": " + FallbackLog.describe(Map.of(SocketCarrier.PROVIDER, e)));
            error.addSuppressed(e);
            throw error;
        }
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
