package dev.nettyrdma.vertx;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaIoHandler;
import dev.nettyrdma.RdmaStats;
import io.netty.channel.epoll.Epoll;
import io.vertx.core.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * Runs a Vert.x instance on RDMA. Its servers and clients need no other change:
 *
 * {@snippet class = "dev.nettyrdma.vertx.VertxSnippets" region = "server"}
 *
 * <p>Every connection of that instance uses the configured providers. List {@code verbs,socket} if it must also reach
 * ordinary TCP servers, including a DNS server that answers over TCP:
 *
 * {@snippet class = "dev.nettyrdma.vertx.VertxSnippets" region = "providers"}
 *
 * <p>Unix domain sockets are not supported, and need another instance.
 *
 * <p>Any thread may call the methods of this class.
 */
public final class RdmaTransport implements Transport {
    private final RdmaIoHandler.Factory factory;

    /**
     * Creates a transport with the settings that the system properties give.
     *
     * @throws IllegalArgumentException if a {@code dev.nettyrdma} system property has a bad value
     */
    public RdmaTransport() {
        this(RdmaConfig.builder().build());
    }

    /**
     * Creates a transport with the given settings.
     *
     * @param config the settings of every event loop that Vert.x makes with this transport
     */
    public RdmaTransport(RdmaConfig config) {
        factory = RdmaIoHandler.newFactory(config);
    }

    /**
     * Returns the counters of the event loops that Vert.x has made with this transport.
     *
     * @return the live counters, which any thread may read
     */
    public RdmaStats stats() {
        return factory.stats();
    }

    /**
     * Returns the name of this transport.
     *
     * @return {@code "rdma"}
     */
    @Override
    public String name() {
        return "rdma";
    }

    /**
     * Tells whether the event loops can run, for which they need Netty's epoll. It deliberately does not check for
     * libfabric: Vert.x silently falls back to NIO when a transport is unavailable, whereas a failed bind or connect
     * says what is missing.
     *
     * @return whether Netty's native epoll transport is available
     */
    @Override
    public boolean available() {
        return Epoll.isAvailable();
    }

    /**
     * Says why {@link #available()} is false.
     *
     * @return the reason that Netty's epoll cannot be used, or null if it can
     */
    @Override
    public @Nullable Throwable unavailabilityCause() {
        return Epoll.unavailabilityCause();
    }

    /**
     * Returns the object with which Vert.x makes its event loops and channels. Applications need not call this.
     *
     * @return the implementation of the service provider interface of Vert.x
     */
    @Override
    public io.vertx.core.spi.transport.Transport implementation() {
        return new RdmaTransportSpi(factory);
    }
}
