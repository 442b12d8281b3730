package dev.nettyrdma.micrometer;

import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Publishes an {@link RdmaStats} as meters whose names start with {@code netty.rdma}. The counters are read when the
 * registry asks, so the event loops do no more work for it. No tag names a peer.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "metrics"}
 *
 * <p>Any thread may bind it to a registry.
 */
public final class RdmaMetrics implements MeterBinder {
    private static final String PREFIX = "netty.rdma.";

    private final RdmaStats stats;
    private final Tags tags;

    /**
     * Makes a binder whose meters have no tags but their own.
     *
     * @param stats the counters to publish
     */
    public RdmaMetrics(RdmaStats stats) {
        this(stats, Tags.empty());
    }

    /**
     * Makes a binder for one of several groups.
     *
     * @param stats the counters to publish
     * @param tags the tags that every meter gets, to tell it from another group's
     */
    public RdmaMetrics(RdmaStats stats, Iterable<Tag> tags) {
        this.stats = stats;
        this.tags = Tags.of(tags);
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        bindConnections(registry);
        bindTraffic(registry);
        bindMemory(registry);
    }

    private void bindConnections(MeterRegistry registry) {
        Family connections = new Family(registry, "connections", null, "Connections that are open now");
        for (Provider provider : Providers.ALL) {
            connections.gauge(each -> each.connections(provider.name()), "provider", provider.name());
        }
        Family onDevices =
                new Family(registry, "device.connections", null, "Connections that are on an RDMA device now");
        for (String device : Device.names()) {
            onDevices.gauge(each -> each.connectionsOn(device), "device", device);
        }
        new Family(registry, "moves", null, "Times that a connection went on over another path")
                .counter(RdmaStats::movesToBetterPaths, "reason", "better_path")
                .counter(RdmaStats::movesAfterLoss, "reason", "link_lost")
                .counter(RdmaStats::movesAfterSilence, "reason", "silence");
        new Family(registry, "failed.joins", null, "Further links for a connection that could not be set up")
                .counter(RdmaStats::failedJoins);
        new Family(registry, "refused.joins", null, "Clients turned down for a wrong, old or repeated ticket")
                .counter(RdmaStats::refusedJoins);
        new Family(registry, "closes", null, "Connections that have ended")
                .counter(RdmaStats::cleanCloses, "reason", "clean")
                .counter(RdmaStats::abortedCloses, "reason", "aborted")
                .counter(RdmaStats::resetCloses, "reason", "reset")
                .counter(RdmaStats::timedOutCloses, "reason", "timed_out")
                .counter(RdmaStats::protocolErrorCloses, "reason", "protocol_error");
        new Family(registry, "unclean.closes", null, "Closes whose peer never confirmed that it had every byte")
                .counter(RdmaStats::uncleanCloses);
        new Family(registry, "fallbacks", null, "Connects and binds that went without their first provider")
                .counter(RdmaStats::absentFallbacks, "reason", "absent")
                .counter(RdmaStats::refusedFallbacks, "reason", "refused")
                .counter(RdmaStats::timedOutFallbacks, "reason", "timed_out")
                .counter(RdmaStats::rememberedFallbacks, "reason", "remembered");
        new Family(registry, "rejections", null, "Clients turned down for a bad hello, or for waiting too long")
                .counter(RdmaStats::rejections);
        new Family(registry, "turned.away", null, "Clients turned away because they spoke another protocol")
                .counter(RdmaStats::turnedAway);
        new Family(registry, "listener.failures", null, "Times that a listener had to stop listening on a provider")
                .counter(RdmaStats::listenerFailures);
    }

    private void bindTraffic(MeterRegistry registry) {
        new Family(registry, "sent", BaseUnits.BYTES, "Bytes sent on streams")
                .counter(RdmaStats::bytesSentCopied, "path", "copied")
                .counter(RdmaStats::bytesSentInPlace, "path", "in_place");
        new Family(registry, "received", BaseUnits.BYTES, "Bytes received on streams")
                .counter(RdmaStats::bytesReceivedCopied, "path", "copied")
                .counter(RdmaStats::bytesReceivedInPlace, "path", "in_place");
        new Family(registry, "one.sided", BaseUnits.BYTES, "Bytes read from and written to peers' regions")
                .counter(RdmaStats::oneSidedBytesRead, "operation", "read")
                .counter(RdmaStats::oneSidedBytesWritten, "operation", "write");
        new Family(registry, "datagrams", null, "Datagrams that this end has sent, received or dropped")
                .counter(RdmaStats::datagramsSent, "outcome", "sent")
                .counter(RdmaStats::datagramsReceived, "outcome", "received")
                .counter(RdmaStats::datagramsDropped, "outcome", "dropped");
        new Family(registry, "sends", null, "Frames sent, with or without payload").counter(RdmaStats::sends);
        new Family(registry, "receives", null, "Frames received").counter(RdmaStats::receives);
        new Family(registry, "credit.stalls", null, "Times that a writer had to wait until its peer had room")
                .counter(RdmaStats::creditStalls);
        new Family(registry, "polls", null, "Polls of libfabric's queues").counter(RdmaStats::polls);
        new Family(registry, "sleeps", null, "Times that an event loop went to sleep").counter(RdmaStats::sleeps);
    }

    private void bindMemory(MeterRegistry registry) {
        new Family(registry, "registrations", null, "Slabs of pooled memory registered with a device")
                .counter(RdmaStats::registrations);
        new Family(
                        registry,
                        "registration.failures",
                        null,
                        "Refused registrations, at most one a second for a loop and device")
                .counter(RdmaStats::registrationFailures);
        new Family(registry, "memory.registered", BaseUnits.BYTES, "Pooled memory of the whole process")
                .gauge(RdmaStats::registeredMemory);
        new Family(registry, "memory.registered.max", BaseUnits.BYTES, "The cap on pooled memory")
                .gauge(RdmaStats::maxRegisteredMemory);
        new Family(
                        registry,
                        "memory.pinned",
                        BaseUnits.BYTES,
                        "Memory of the whole process that counts against memlock")
                .gauge(RdmaStats::pinnedMemory);
        new Family(registry, "memory.pinned.max", BaseUnits.BYTES, "The lesser of the cap and the memlock limit")
                .gauge(RdmaStats::maxPinnedMemory);
    }

    /** Registers the meters of one name, which differ only in a tag. */
    private final class Family {
        private final MeterRegistry registry;
        private final String name;
        private final @Nullable String unit;
        private final String description;

        Family(MeterRegistry registry, String name, @Nullable String unit, String description) {
            this.registry = registry;
            this.name = PREFIX + name;
            this.unit = unit;
            this.description = description;
        }

        Family counter(ToDoubleFunction<RdmaStats> value, String... ownTags) {
            FunctionCounter.builder(name, stats, value)
                    .description(description)
                    .baseUnit(unit)
                    .tags(tags.and(ownTags))
                    .register(registry);
            return this;
        }

        /** Meters refer to their source weakly, and a plain group does not keep its factory. */
        void gauge(ToDoubleFunction<RdmaStats> value, String... ownTags) {
            Gauge.builder(name, stats, value)
                    .strongReference(true)
                    .description(description)
                    .baseUnit(unit)
                    .tags(tags.and(ownTags))
                    .register(registry);
        }
    }
}
