package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FileDescriptorHeadroom;
import dev.nettyrdma.loop.Hints;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.List;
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
     * Logs a fallback, unless one with the same kind and providers has been logged, for whatever address. A machine
     * with no RDMA device, on which {@code verbs,tcp} comes down to its second half, gets one short line for all kinds:
     * that list is the default, and nothing is wrong there.
     *
     * @param kind the start of the message, such as "Connected to" or "Listening on"
     * @param used the provider or providers that were used
     * @param failed the providers that were passed over, each with its error
     */
    public static void report(
            String kind, InetSocketAddress address, Object used, Map<Provider, ? extends Exception> failed) {
        if (!Hints.areWanted() || !REPORTED.add(kind + used + failed.keySet())) {
            return;
        }
        String name = (used instanceof List<?> list && list.size() == 1 ? list.getFirst() : used).toString();
        if (!isDefaultWithoutDevice(name, failed.keySet())) {
            LOGGER.log(
                    Level.WARNING,
                    kind + " " + address + " over " + used + " instead of " + describe(failed)
                            + ". This is logged once; RdmaStats.fallbacks() counts every time, and netty-rdma status explains each.");
        } else if (REPORTED.add(name)) {
            LOGGER.log(Level.WARNING, "No RDMA device, so using " + name + " instead of verbs");
        }
    }

    private static boolean isDefaultWithoutDevice(String used, Set<Provider> failed) {
        return (used.equals(Providers.TCP.name()) || used.equals("udp"))
                && failed.equals(Set.of(Providers.VERBS))
                && !Catalog.has(Providers.VERBS)
                && !FileDescriptorHeadroom.areScarce() // Without descriptors, no device would be found.
                && Device.all().isEmpty();
    }

    public static String describe(Map<Provider, ? extends Exception> failed) {
        return String.join(
                ", ",
                failed.entrySet().stream()
                        .map(entry -> entry.getKey() + " [" + entry.getValue().getMessage() + "]")
                        .toList());
    }
}
