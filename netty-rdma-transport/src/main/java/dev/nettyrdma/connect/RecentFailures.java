package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Provider;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Remembers for ten seconds which peers could not be reached over which provider, so that a run of connects to one peer
 * waits for that provider only once. All loops of the process share it.
 */
final class RecentFailures {
    private static final long RETENTION_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final int MAX_PEERS = 4096;

    private record Target(Provider provider, InetSocketAddress peer) {}

    private static final LinkedHashMap<Target, Long> FAILED_NANOS = new LinkedHashMap<>();

    private RecentFailures() {}

    static synchronized void remember(Provider provider, InetSocketAddress peer) {
        FAILED_NANOS.putLast(new Target(provider, peer), System.nanoTime());
        if (FAILED_NANOS.size() > MAX_PEERS) {
            FAILED_NANOS.pollFirstEntry();
        }
    }

    static synchronized boolean contains(Provider provider, InetSocketAddress peer) {
        Long failedNanos = FAILED_NANOS.get(new Target(provider, peer));
        return failedNanos != null && System.nanoTime() - failedNanos < RETENTION_NANOS;
    }

    static synchronized void forget(Provider provider, InetSocketAddress peer) {
        FAILED_NANOS.remove(new Target(provider, peer));
    }
}
