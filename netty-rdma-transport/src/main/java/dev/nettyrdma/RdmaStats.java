package dev.nettyrdma;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The live counters of the event loops that one {@link RdmaIoHandler.Factory} has made, for any thread to read. They
 * count from the start and never reset. The figures for memory are those of the whole process.
 */
public final class RdmaStats {
    private final List<Counters> loops = new CopyOnWriteArrayList<>();

    RdmaStats() {}

    Counters addLoop() {
        Counters counters = new Counters();
        loops.add(counters);
        return counters;
    }

    /** Returns the connections that are open now. */
    public long connections() {
        return connectionsOver(Providers.ALL);
    }

    /** Returns the connections that are open now over one provider, such as {@code "verbs"}. */
    public long connections(String provider) {
        return connectionsOver(Providers.parseList("provider", provider));
    }

    /** Returns the frames sent, with or without payload. */
    public long sends() {
        return sum(Counter.SENDS);
    }

    /** Returns the frames received. */
    public long receives() {
        return sum(Counter.RECEIVES);
    }

    /** Returns the bytes that were copied into a send buffer. */
    public long bytesSentCopied() {
        return sum(Counter.BYTES_SENT_COPIED);
    }

    /** Returns the bytes that were sent straight from the application's buffer. */
    public long bytesSentInPlace() {
        return sum(Counter.BYTES_SENT_IN_PLACE);
    }

    /** Returns the bytes that were copied out of a receive buffer. */
    public long bytesReceivedCopied() {
        return sum(Counter.BYTES_RECEIVED_COPIED);
    }

    /** Returns the bytes that reached the pipeline in the buffer that they arrived in. */
    public long bytesReceivedInPlace() {
        return sum(Counter.BYTES_RECEIVED_IN_PLACE);
    }

    /** Returns the bytes that this end has read from its peers' regions. */
    public long oneSidedBytesRead() {
        return sum(Counter.ONE_SIDED_BYTES_READ);
    }

    /** Returns the bytes that this end has written to its peers' regions. */
    public long oneSidedBytesWritten() {
        return sum(Counter.ONE_SIDED_BYTES_WRITTEN);
    }

    /** Returns the datagrams sent. */
    public long datagramsSent() {
        return sum(Counter.DATAGRAMS_SENT);
    }

    /** Returns the datagrams received. */
    public long datagramsReceived() {
        return sum(Counter.DATAGRAMS_RECEIVED);
    }

    /** Returns the datagrams that this end has dropped, coming or going. Those that the network drops go unseen. */
    public long datagramsDropped() {
        return sum(Counter.DATAGRAMS_DROPPED);
    }

    /** Returns how often a writer had to wait for its peer. */
    public long creditStalls() {
        return sum(Counter.CREDIT_STALLS);
    }

    /** Returns the connections that ended in good order. */
    public long cleanCloses() {
        return sum(Counter.CLOSES_CLEAN);
    }

    /** Returns the connections that this end aborted, as {@code SO_LINGER=0} does. */
    public long abortedCloses() {
        return sum(Counter.CLOSES_ABORTED);
    }

    /** Returns the connections that the peer or the network broke off. */
    public long resetCloses() {
        return sum(Counter.CLOSES_RESET);
    }

    /** Returns the connections that were given up because the peer fell silent. */
    public long timedOutCloses() {
        return sum(Counter.CLOSES_TIMED_OUT);
    }

    /** Returns the connections that were closed because the peer broke the protocol. */
    public long protocolErrorCloses() {
        return sum(Counter.CLOSES_PROTOCOL_ERROR);
    }

    /** Returns the connects and binds that went without their first provider. */
    public long fallbacks() {
        return absentFallbacks() + refusedFallbacks() + timedOutFallbacks() + rememberedFallbacks();
    }

    /** Returns the fallbacks from a provider that this machine does not have. */
    public long absentFallbacks() {
        return sum(Counter.FALLBACKS_ABSENT);
    }

    /** Returns the fallbacks from a provider that could not serve the address, or that the peer refused. */
    public long refusedFallbacks() {
        return sum(Counter.FALLBACKS_REFUSED);
    }

    /** Returns the fallbacks from a provider over which no answer came. */
    public long timedOutFallbacks() {
        return sum(Counter.FALLBACKS_TIMED_OUT);
    }

    /** Returns the fallbacks from a provider that was not tried, having failed for that peer a moment before. */
    public long rememberedFallbacks() {
        return sum(Counter.FALLBACKS_REMEMBERED);
    }

    /** Returns the clients that listeners turned down for a bad hello, or for waiting too long. */
    public long rejections() {
        return sum(Counter.REJECTIONS);
    }

    /** Returns how often a listener lost a provider. */
    public long listenerFailures() {
        return sum(Counter.LISTENER_FAILURES);
    }

    /** Returns how often a slab was registered with a device. */
    public long registrations() {
        return sum(Counter.REGISTRATIONS);
    }

    /** Returns the seconds, for each loop and device, in which a registration was refused. */
    public long registrationFailures() {
        return sum(Counter.REGISTRATION_FAILURES);
    }

    /** Returns the turns that the loops have taken. */
    public long polls() {
        return sum(Counter.POLLS);
    }

    /** Returns how often a loop has gone to sleep. */
    public long sleeps() {
        return sum(Counter.SLEEPS);
    }

    /** Returns the bytes in slabs: receive slots, send buffers and the allocator's pools. */
    public long registeredMemory() {
        return RegisteredMemory.get().pooled().used();
    }

    /** Returns the cap on {@link #registeredMemory()}. */
    public long maxRegisteredMemory() {
        return RegisteredMemory.get().pooled().limit();
    }

    /** Returns the bytes that count against the memlock limit: each slab once per loop that uses it, and the queues. */
    public long pinnedMemory() {
        return RegisteredMemory.get().pinned().used();
    }

    /** Returns the limit on {@link #pinnedMemory()}: the lesser of the cap and the memlock limit. */
    public long maxPinnedMemory() {
        return RegisteredMemory.get().pinned().limit();
    }

    private long connectionsOver(List<Provider> providers) {
        long sum = 0;
        for (Counters counters : loops) {
            for (Provider provider : providers) {
                sum += counters.connections(provider.name());
            }
        }
        return sum;
    }

    private long sum(Counter counter) {
        long sum = 0;
        for (Counters counters : loops) {
            sum += counters.get(counter);
        }
        return sum;
    }

    @Override
    public String toString() {
        Stream<String> counts = Arrays.stream(Counter.values())
                .map(counter -> counter.name().toLowerCase(Locale.ROOT) + ": " + sum(counter));
        Stream<String> connections = Providers.ALL.stream()
                .map(provider -> provider + "_connections: " + connectionsOver(List.of(provider)));
        return Stream.concat(counts, connections).collect(Collectors.joining(", ", "RdmaStats(", ")"));
    }
}
