package dev.nettyrdma.micrometer;

import dev.nettyrdma.RdmaStats;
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
        for (Provider provider : Providers.ALL) {
            gauge(
                    registry,
                    "connections",
                    null,
                    each -> each.connections(provider.name()),
                    "provider",
                    provider.name());
        }
        counter(registry, "closes", null, RdmaStats::cleanCloses, "reason", "clean");
        counter(registry, "closes", null, RdmaStats::abortedCloses, "reason", "aborted");
        counter(registry, "closes", null, RdmaStats::resetCloses, "reason", "reset");
        counter(registry, "closes", null, RdmaStats::timedOutCloses, "reason", "timed_out");
        counter(registry, "closes", null, RdmaStats::protocolErrorCloses, "reason", "protocol_error");
        counter(registry, "sent", BaseUnits.BYTES, RdmaStats::bytesSentCopied, "path", "copied");
        counter(registry, "sent", BaseUnits.BYTES, RdmaStats::bytesSentInPlace, "path", "in_place");
        counter(registry, "received", BaseUnits.BYTES, RdmaStats::bytesReceivedCopied, "path", "copied");
        counter(registry, "received", BaseUnits.BYTES, RdmaStats::bytesReceivedInPlace, "path", "in_place");
        counter(registry, "one.sided", BaseUnits.BYTES, RdmaStats::oneSidedBytesRead, "operation", "read");
        counter(registry, "one.sided", BaseUnits.BYTES, RdmaStats::oneSidedBytesWritten, "operation", "write");
        counter(registry, "datagrams", null, RdmaStats::datagramsSent, "outcome", "sent");
        counter(registry, "datagrams", null, RdmaStats::datagramsReceived, "outcome", "received");
        counter(registry, "datagrams", null, RdmaStats::datagramsDropped, "outcome", "dropped");
        counter(registry, "sends", null, RdmaStats::sends);
        counter(registry, "receives", null, RdmaStats::receives);
        counter(registry, "credit.stalls", null, RdmaStats::creditStalls);
        counter(registry, "fallbacks", null, RdmaStats::absentFallbacks, "reason", "absent");
        counter(registry, "fallbacks", null, RdmaStats::refusedFallbacks, "reason", "refused");
        counter(registry, "fallbacks", null, RdmaStats::timedOutFallbacks, "reason", "timed_out");
        counter(registry, "fallbacks", null, RdmaStats::rememberedFallbacks, "reason", "remembered");
        counter(registry, "rejections", null, RdmaStats::rejections);
        counter(registry, "listener.failures", null, RdmaStats::listenerFailures);
        counter(registry, "registrations", null, RdmaStats::registrations);
        counter(registry, "registration.failures", null, RdmaStats::registrationFailures);
        counter(registry, "polls", null, RdmaStats::polls);
        counter(registry, "sleeps", null, RdmaStats::sleeps);
        gauge(registry, "memory.registered", BaseUnits.BYTES, RdmaStats::registeredMemory);
        gauge(registry, "memory.registered.max", BaseUnits.BYTES, RdmaStats::maxRegisteredMemory);
        gauge(registry, "memory.pinned", BaseUnits.BYTES, RdmaStats::pinnedMemory);
        gauge(registry, "memory.pinned.max", BaseUnits.BYTES, RdmaStats::maxPinnedMemory);
    }

    private void counter(
            MeterRegistry registry,
            String name,
            @Nullable String unit,
            ToDoubleFunction<RdmaStats> value,
            String... own) {
        FunctionCounter.builder(PREFIX + name, stats, value)
                .baseUnit(unit)
                .tags(tags.and(own))
                .register(registry);
    }

    /** Meters refer to their source weakly, and a plain group does not keep its factory. */
    private void gauge(
            MeterRegistry registry,
            String name,
            @Nullable String unit,
            ToDoubleFunction<RdmaStats> value,
            String... own) {
        Gauge.builder(PREFIX + name, stats, value)
                .strongReference(true)
                .baseUnit(unit)
                .tags(tags.and(own))
                .register(registry);
    }
}
