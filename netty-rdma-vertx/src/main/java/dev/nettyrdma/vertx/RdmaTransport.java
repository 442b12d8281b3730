package dev.nettyrdma.vertx;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaIoHandler;
import dev.nettyrdma.RdmaStats;
import io.netty.channel.epoll.Epoll;
import io.vertx.core.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * Puts a Vert.x instance on RDMA: {@code Vertx.builder().withTransport(new RdmaTransport()).build()}.
 *
 * <p>Every connection of that instance then uses the listed providers. List {@code verbs,socket} if it must also reach
 * ordinary servers, a DNS server that answers over TCP among them.
 */
public final class RdmaTransport implements Transport {
    private final RdmaIoHandler.Factory factory;

    /** Uses the settings that the system properties give. */
    public RdmaTransport() {
        this(RdmaConfig.builder().build());
    }

    /** Uses these settings. */
    public RdmaTransport(RdmaConfig config) {
        factory = RdmaIoHandler.newFactory(config);
    }

    /** Returns the counters of the instance's loops. */
    public RdmaStats stats() {
        return factory.stats();
    }

    @Override
    public String name() {
        return "rdma";
    }

    /** Leaves libfabric out of it: Vert.x would fall back to NIO in silence, where a bind says what is missing. */
    @Override
    public boolean available() {
        return Epoll.isAvailable();
    }

    @Override
    public @Nullable Throwable unavailabilityCause() {
        return Epoll.unavailabilityCause();
    }

    @Override
    public io.vertx.core.spi.transport.Transport implementation() {
        return new Channels(factory);
    }
}
