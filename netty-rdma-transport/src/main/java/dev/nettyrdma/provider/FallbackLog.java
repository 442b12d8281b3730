package dev.nettyrdma.provider;

import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Warns, once for each kind, that a provider further down the list was used, and says why the better ones were not. */
public final class FallbackLog {
    private static final System.Logger LOGGER = System.getLogger(FallbackLog.class.getName());

    private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

    private FallbackLog() {}

    /** The kind is something like "Connecting"; the address is left out of what makes a report a repeat. */
    public static void report(
            String kind, InetSocketAddress address, Object used, Map<Provider, ? extends Exception> failed) {
        if (REPORTED.add(kind + used + failed.keySet())) {
            LOGGER.log(
                    Level.WARNING,
                    kind + " " + address + " over " + used + " instead of " + describe(failed)
                            + ". This is logged once; RdmaStats.fallbacks() counts every time.");
        }
    }

    public static String describe(Map<Provider, ? extends Exception> failed) {
        return String.join(
                ", ",
                failed.entrySet().stream()
                        .map(entry -> entry.getKey() + " [" + entry.getValue().getMessage() + "]")
                        .toList());
    }
}
