package dev.nettyrdma.link;

import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Remembers for a short while which peers lack a provider, and reports each kind of fallback once. */
final class Fallbacks {
    private static final System.Logger LOGGER = System.getLogger(Fallbacks.class.getName());
    private static final long MEMORY_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final int MAX_PEERS = 4096;

    private record Path(Provider provider, InetSocketAddress peer) {}

    private static final LinkedHashMap<Path, Long> FAILED_NANOS = new LinkedHashMap<>();
    private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

    private Fallbacks() {}

    static synchronized void remember(Provider provider, InetSocketAddress peer) {
        FAILED_NANOS.putLast(new Path(provider, peer), System.nanoTime());
        if (FAILED_NANOS.size() > MAX_PEERS) {
            FAILED_NANOS.pollFirstEntry();
        }
    }

    static synchronized boolean recall(Provider provider, InetSocketAddress peer) {
        Long failedNanos = FAILED_NANOS.get(new Path(provider, peer));
        return failedNanos != null && System.nanoTime() - failedNanos < MEMORY_NANOS;
    }

    static synchronized void forget(Provider provider, InetSocketAddress peer) {
        FAILED_NANOS.remove(new Path(provider, peer));
    }

    /** The kind is something like "Connecting"; the address is left out of what makes a report a repeat. */
    static void report(String kind, InetSocketAddress address, Object used, Map<Provider, ? extends Exception> failed) {
        if (REPORTED.add(kind + used + failed.keySet())) {
            LOGGER.log(
                    Level.WARNING,
                    kind + " " + address + " over " + used + " instead of " + describe(failed)
                            + ". This is logged once; RdmaStats.fallbacks() counts every time.");
        }
    }

    static String describe(Map<Provider, ? extends Exception> failed) {
        return String.join(
                ", ",
                failed.entrySet().stream()
                        .map(entry -> entry.getKey() + " [" + entry.getValue().getMessage() + "]")
                        .toList());
    }
}
