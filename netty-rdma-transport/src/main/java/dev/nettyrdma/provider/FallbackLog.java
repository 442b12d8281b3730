package dev.nettyrdma.provider;

import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Warns that a provider further down the user's list was used, and says why the preferred ones were not. Each distinct
 * fallback is logged once for the whole process. Any thread may call this.
 */
public final class FallbackLog {
    private static final System.Logger LOGGER = System.getLogger(FallbackLog.class.getName());

    private static final Set<String> REPORTED = ConcurrentHashMap.newKeySet();

    private FallbackLog() {}

    /**
     * Logs a fallback, unless one with the same kind and providers has been logged, for whatever address.
     *
     * @param kind the start of the message, such as "Connected to" or "Listening on"
     * @param used the provider or providers that were used
     * @param failed the providers that were passed over, each with its error
     */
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
