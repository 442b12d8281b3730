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
 * The live counters of a group of event loops. Get them from {@link RdmaEventLoopGroup#stats()} or
 * {@link RdmaIoHandler.Factory#stats()}. They count from the group's start and never reset. The figures for memory are
 * those of the whole process.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "stats"}
 *
 * <p>Any thread may read them. Each is read by itself while the loops go on, so two of them need not be of the same
 * instant.
 */
public final class RdmaStats {
    private final List<Counters> loops = new CopyOnWriteArrayList<>();

    RdmaStats() {}

    Counters addLoop() {
        Counters counters = new Counters();
        loops.add(counters);
        return counters;
    }

    /** {@return the number of connections that are open now} */
    public long connections() {
        return connectionsOver(Providers.ALL);
    }

    /**
     * Counts the connections over one provider.
     *
     * @param provider the provider's name, such as {@code "verbs"}
     * @return the number of its connections that are open now
     * @throws IllegalArgumentException if there is no provider of that name
     */
    public long connections(String provider) {
        return connectionsOver(Providers.parseList("provider", provider));
    }

    /**
     * Counts the connections on one RDMA device.
     *
     * @param device the device's name, such as {@code "mlx5_0"}
     * @return the number of connections that it carries now
     */
    public long connectionsOn(String device) {
        return loops.stream().mapToLong(loop -> loop.connectionsOn(device)).sum();
    }

    /** {@return the number of frames sent, with or without payload} A frame is one message of the stream protocol. */
    public long sends() {
        return sum(Counter.SENDS);
    }

    /** {@return the number of frames received} */
    public long receives() {
        return sum(Counter.RECEIVES);
    }

    /** {@return the bytes that were copied into a send buffer} */
    public long bytesSentCopied() {
        return sum(Counter.BYTES_SENT_COPIED);
    }

    /** {@return the bytes that were sent straight from the application's buffer} */
    public long bytesSentInPlace() {
        return sum(Counter.BYTES_SENT_IN_PLACE);
    }

    /** {@return the bytes that were copied out of a receive buffer} */
    public long bytesReceivedCopied() {
        return sum(Counter.BYTES_RECEIVED_COPIED);
    }

    /** {@return the bytes that reached the pipeline in the buffer that they arrived in} */
    public long bytesReceivedInPlace() {
        return sum(Counter.BYTES_RECEIVED_IN_PLACE);
    }

    /** {@return the bytes that this end has read from its peers' regions} */
    public long oneSidedBytesRead() {
        return sum(Counter.ONE_SIDED_BYTES_READ);
    }

    /** {@return the bytes that this end has written to its peers' regions} */
    public long oneSidedBytesWritten() {
        return sum(Counter.ONE_SIDED_BYTES_WRITTEN);
    }

    /** {@return the datagrams sent} */
    public long datagramsSent() {
        return sum(Counter.DATAGRAMS_SENT);
    }

    /** {@return the datagrams received} */
    public long datagramsReceived() {
        return sum(Counter.DATAGRAMS_RECEIVED);
    }

    /** {@return the datagrams that this end has dropped, coming or going} Those that the network drops go unseen. */
    public long datagramsDropped() {
        return sum(Counter.DATAGRAMS_DROPPED);
    }

    /** {@return how often a writer had to wait until its peer had room for more} */
    public long creditStalls() {
        return sum(Counter.CREDIT_STALLS);
    }

    /** {@return the connections that ended in good order} */
    public long cleanCloses() {
        return sum(Counter.CLOSES_CLEAN);
    }

    /** {@return the connections that this end aborted, as {@code SO_LINGER=0} does} */
    public long abortedCloses() {
        return sum(Counter.CLOSES_ABORTED);
    }

    /** {@return the connections that the peer or the network broke off} */
    public long resetCloses() {
        return sum(Counter.CLOSES_RESET);
    }

    /** {@return the connections that were given up because the peer fell silent} */
    public long timedOutCloses() {
        return sum(Counter.CLOSES_TIMED_OUT);
    }

    /** {@return the connections that were closed because the peer broke the protocol} */
    public long protocolErrorCloses() {
        return sum(Counter.CLOSES_PROTOCOL_ERROR);
    }

    /**
     * {@return the connections that this end closed, and whose peer never confirmed that it had every byte} Each is
     * also counted under the reason for which it ended, such as {@link #resetCloses()}.
     */
    public long uncleanCloses() {
        return sum(Counter.UNCLEAN_CLOSES);
    }

    /** {@return the connects and binds that went without their first provider} */
    public long fallbacks() {
        return absentFallbacks() + refusedFallbacks() + timedOutFallbacks() + rememberedFallbacks();
    }

    /** {@return the fallbacks from a provider that this machine does not have} */
    public long absentFallbacks() {
        return sum(Counter.FALLBACKS_ABSENT);
    }

    /** {@return the fallbacks from a provider that could not serve the address, or that the peer refused} */
    public long refusedFallbacks() {
        return sum(Counter.FALLBACKS_REFUSED);
    }

    /** {@return the fallbacks from a provider over which no answer came} */
    public long timedOutFallbacks() {
        return sum(Counter.FALLBACKS_TIMED_OUT);
    }

    /** {@return the fallbacks from a provider that was skipped because it had just failed for the same peer} */
    public long rememberedFallbacks() {
        return sum(Counter.FALLBACKS_REMEMBERED);
    }

    /** {@return the times that a connection moved up to the fabric, back to its own adapter, or to a less busy one} */
    public long movesToBetterPaths() {
        return sum(Counter.MOVES_TO_BETTER_PATH);
    }

    /** {@return the times that a connection went on over another path because its link had broken} */
    public long movesAfterLoss() {
        return sum(Counter.MOVES_AFTER_LOSS);
    }

    /** {@return the times that a connection went on over another path because its link had fallen silent} */
    public long movesAfterSilence() {
        return sum(Counter.MOVES_AFTER_SILENCE);
    }

    /** {@return the further links for a connection that were dialled, or accepted, and could not be set up} */
    public long failedJoins() {
        return sum(Counter.FAILED_JOINS);
    }

    /** {@return the clients that asked to join a connection with a wrong, old or repeated ticket} */
    public long refusedJoins() {
        return sum(Counter.REFUSED_JOINS);
    }

    /** {@return the clients that listeners turned down for a bad hello, or for waiting too long} */
    public long rejections() {
        return sum(Counter.REJECTIONS);
    }

    /** {@return the clients that listeners turned away because they spoke another protocol, as a stock client does} */
    public long turnedAway() {
        return sum(Counter.TURNED_AWAY);
    }

    /** {@return how often a listener had to stop listening on a provider, as when its device was removed} */
    public long listenerFailures() {
        return sum(Counter.LISTENER_FAILURES);
    }

    /** {@return how often a slab, which is a block of pooled memory, was registered with a device} */
    public long registrations() {
        return sum(Counter.REGISTRATIONS);
    }

    /** {@return how often a registration was refused, counted at most once a second for each loop and device} */
    public long registrationFailures() {
        return sum(Counter.REGISTRATION_FAILURES);
    }

    /** {@return how often the loops have polled libfabric's queues} */
    public long polls() {
        return sum(Counter.POLLS);
    }

    /** {@return how often a loop has gone to sleep} */
    public long sleeps() {
        return sum(Counter.SLEEPS);
    }

    /** {@return the bytes of pooled memory: receive slots, send buffers and the pools of the allocator} */
    public long registeredMemory() {
        return RegisteredMemory.get().pooled().used();
    }

    /** {@return the cap on {@link #registeredMemory()}} */
    public long maxRegisteredMemory() {
        return RegisteredMemory.get().pooled().limit();
    }

    /**
     * {@return the bytes that count against the memlock limit} Pooled memory counts once for each loop that has
     * registered it, and the queues of the devices count too.
     */
    public long pinnedMemory() {
        return RegisteredMemory.get().pinned().used();
    }

    /** {@return the limit on {@link #pinnedMemory()}: the lesser of the cap and the memlock limit} */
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
