package dev.nettyrdma.option;

import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.unix.GenericUnixChannelOption;
import io.netty.channel.unix.UnixChannelOption;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Holds the options of epoll's server channel that only the {@code socket} provider can honour. libfabric binds its
 * sockets as it creates them, so nothing can be set on those. Any thread may use this.
 */
public final class SocketOnlyOptions {
    private static final System.Logger LOGGER = System.getLogger(SocketOnlyOptions.class.getName());

    /** The named options, with their defaults. Netty's options for any level and number are held too. */
    private static final Map<ChannelOption<?>, Object> DEFAULTS = Map.of(
            UnixChannelOption.SO_REUSEPORT, false,
            EpollChannelOption.IP_FREEBIND, false,
            EpollChannelOption.IP_TRANSPARENT, false,
            EpollChannelOption.TCP_DEFER_ACCEPT, 0,
            EpollChannelOption.TCP_MD5SIG, Map.of());

    private final Map<ChannelOption<?>, Object> values = new LinkedHashMap<>();

    SocketOnlyOptions() {}

    static boolean includes(ChannelOption<?> option) {
        return DEFAULTS.containsKey(canonical(option)) || option instanceof GenericUnixChannelOption<?>;
    }

    /** Tells whether an option is {@code SO_REUSEPORT}, as epoll spells it or as {@code NioChannelOption} does. */
    static boolean isReusePort(ChannelOption<?> option) {
        return option.equals(UnixChannelOption.SO_REUSEPORT)
                || option.name().equals(StandardSocketOptions.SO_REUSEPORT.name());
    }

    private static ChannelOption<?> canonical(ChannelOption<?> option) {
        return isReusePort(option) ? UnixChannelOption.SO_REUSEPORT : option;
    }

    @SuppressWarnings("unchecked")
    synchronized <T> @Nullable T get(ChannelOption<T> option) {
        return (T) values.getOrDefault(canonical(option), DEFAULTS.get(canonical(option)));
    }

    /** Sets an option, and returns the value that had been set before, if any. */
    synchronized @Nullable Object set(ChannelOption<?> option, Object value) {
        Object unset = DEFAULTS.get(canonical(option));
        Class<?> type = unset == null ? Object.class : unset instanceof Map ? Map.class : unset.getClass();
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException(option + ": '" + value + "' is not of type " + type.getSimpleName());
        }
        return values.put(canonical(option), value);
    }

    /** Undoes a {@link #set}, given what that returned. */
    synchronized void restore(ChannelOption<?> option, @Nullable Object earlier) {
        values.compute(canonical(option), (key, refused) -> earlier);
    }

    /** Adds the options that have been set to the map, and returns that map. As on epoll, MD5 keys are left out. */
    synchronized Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> all) {
        all.putAll(values);
        all.remove(EpollChannelOption.TCP_MD5SIG);
        return all;
    }

    public boolean sharesPort() {
        return Boolean.TRUE.equals(get(UnixChannelOption.SO_REUSEPORT));
    }

    /** Copies the options that have been set to an epoll channel's config. An error names the option. */
    @SuppressWarnings("unchecked")
    public synchronized void forwardTo(ChannelConfig target) {
        values.forEach((option, value) -> {
            try {
                // Netty consumes a raw option's buffer, and the option may be applied more than once.
                target.setOption(
                        (ChannelOption<Object>) option, value instanceof ByteBuffer raw ? raw.duplicate() : value);
            } catch (RuntimeException e) {
                throw new ChannelException("the socket refused " + nameOf(option) + ": " + e.getMessage(), e);
            }
        });
    }

    /** Warns, naming the options, if any is set on a listener that also has providers other than {@code socket}. */
    public synchronized void warnOfNoEffect(InetSocketAddress address, List<?> providers) {
        List<String> names = values.entrySet().stream()
                .filter(entry -> !entry.getValue().equals(DEFAULTS.get(entry.getKey())))
                .map(entry -> nameOf(entry.getKey()))
                .toList();
        if (!names.isEmpty() && !providers.isEmpty()) {
            LOGGER.log(
                    Level.WARNING,
                    "The listener on " + address + " cannot apply " + String.join(", ", names) + " to " + providers
                            + "; only the socket provider can");
        }
    }

    private static String nameOf(ChannelOption<?> option) {
        return option.name().substring(option.name().indexOf('#') + 1);
    }
}
