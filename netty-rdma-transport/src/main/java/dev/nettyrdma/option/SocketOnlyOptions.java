package dev.nettyrdma.option;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Hints;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Holds the options of Netty's epoll and NIO channels that only the {@code socket} provider can honour. libfabric binds
 * its sockets as it creates them, so nothing can be set on those. Once the channel has a plain socket, the options go
 * straight to it. Any thread may use this.
 *
 * <p>The options are known by name, since a program under the agent may lack epoll's classes.
 */
public final class SocketOnlyOptions {
    private static final System.Logger LOGGER = System.getLogger(SocketOnlyOptions.class.getName());

    private static final String REUSE_PORT = "SO_REUSEPORT";
    private static final String MD5_KEYS = "TCP_MD5SIG";

    /** A server channel's options, with their defaults. */
    static final Map<String, Object> OF_SERVERS = Map.of(
            REUSE_PORT,
            false,
            "IP_FREEBIND",
            false,
            "IP_TRANSPARENT",
            false,
            "TCP_DEFER_ACCEPT",
            0,
            MD5_KEYS,
            Map.of());

    /** A connection's options, with Linux's defaults. */
    static final Map<String, Object> OF_CONNECTIONS = Map.ofEntries(
            Map.entry("TCP_USER_TIMEOUT", 0),
            Map.entry("TCP_KEEPIDLE", 7200),
            Map.entry("TCP_KEEPINTVL", 75),
            Map.entry("TCP_KEEPCNT", 9),
            Map.entry("TCP_CORK", false),
            Map.entry("TCP_QUICKACK", true),
            Map.entry("TCP_NOTSENT_LOWAT", 0L),
            Map.entry("SO_BUSY_POLL", 0),
            Map.entry("IP_TRANSPARENT", false),
            Map.entry("IP_BIND_ADDRESS_NO_PORT", false),
            Map.entry(MD5_KEYS, Map.of()));

    /** The JDK's names for options that epoll calls otherwise. */
    private static final Map<String, String> SYNONYMS =
            Map.of("TCP_KEEPINTERVAL", "TCP_KEEPINTVL", "TCP_KEEPCOUNT", "TCP_KEEPCNT");

    /** The classes whose instances stand for any option of the JDK's or of the kernel's. */
    private static final Set<String> OPEN_ENDED =
            Set.of("NioChannelOption", "IntegerUnixChannelOption", "RawUnixChannelOption");

    private record Setting(ChannelOption<?> option, Object value) {}

    private final Map<String, Object> defaults;
    private final Map<String, Setting> settings = new LinkedHashMap<>();
    private @Nullable Channel socket;

    /** An unused channel of Netty's that the channel is to take if it needs a plain socket. */
    private @Nullable Channel spare;

    SocketOnlyOptions(Map<String, Object> defaults) {
        this.defaults = defaults;
    }

    boolean includes(ChannelOption<?> option) {
        String name = nameOf(option);
        return defaults.containsKey(name)
                || name.equals("EPOLL_MODE")
                || OPEN_ENDED.contains(option.getClass().getSimpleName());
    }

    static boolean isReusePort(ChannelOption<?> option) {
        return nameOf(option).equals(REUSE_PORT);
    }

    private static String nameOf(ChannelOption<?> option) {
        String name = option.name().substring(option.name().indexOf('#') + 1);
        return SYNONYMS.getOrDefault(name, name);
    }

    /** Returns what has been set, or else what the socket has, or else the default. */
    @SuppressWarnings("unchecked")
    synchronized <T> @Nullable T get(ChannelOption<T> option) {
        String name = nameOf(option);
        T current = !settings.containsKey(name) && socket != null && socket.isOpen()
                ? socket.config().getOption(option)
                : null;
        return current != null ? current : (T) valueOf(name);
    }

    private @Nullable Object valueOf(String name) {
        Setting setting = settings.get(name);
        return setting != null ? setting.value : defaults.get(name);
    }

    /** Sets an option. If the socket refuses it, this throws and keeps the earlier value. */
    synchronized void set(ChannelOption<?> option, Object value) {
        Object unset = defaults.get(nameOf(option));
        Class<?> type = unset == null ? Object.class : unset instanceof Map ? Map.class : unset.getClass();
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException(option + ": '" + value + "' is not of type " + type.getSimpleName());
        }
        Setting setting = new Setting(option, value);
        if (socket != null && socket.isOpen()) {
            apply(setting, socket.config());
        }
        settings.put(nameOf(option), setting);
    }

    /** Gives a plain socket the options that have been set, and those that will be. An error names the option. */
    @SuppressWarnings("ReferenceEquality")
    public synchronized void attach(Channel target) {
        if (target != socket) {
            settings.values().forEach(setting -> apply(setting, target.config()));
            socket = target;
        }
    }

    /** Sets an option on a socket. If that knows it only by the other transport's constant, it is set by that. */
    @SuppressWarnings("unchecked")
    private static void apply(Setting setting, ChannelConfig target) {
        String name = nameOf(setting.option);
        // Netty consumes a raw option's buffer, and the option may be applied more than once.
        Object value = setting.value instanceof ByteBuffer raw ? raw.duplicate() : setting.value;
        try {
            if (!target.setOption((ChannelOption<Object>) setting.option, value)) {
                target.getOptions().keySet().stream()
                        .filter(known -> nameOf(known).equals(name))
                        .forEach(known -> target.setOption((ChannelOption<Object>) known, value));
            }
        } catch (RuntimeException e) {
            throw new ChannelException("the socket refused " + name + ": " + e.getMessage(), e);
        }
    }

    /**
     * Takes over the channel that the application's factory made and the agent has replaced. As the plain socket, it
     * keeps whatever that factory chose, such as its IP version.
     */
    public synchronized void setSpare(Channel unused) {
        attach(unused);
        spare = unused;
    }

    public synchronized boolean hasSpare() {
        return spare != null;
    }

    public synchronized boolean isAnySet() {
        return !settings.isEmpty();
    }

    /** Hands the spare channel over, or returns null if there is none. */
    public synchronized @Nullable Channel takeSpare() {
        Channel taken = spare;
        spare = null;
        return taken;
    }

    /** Closes the spare channel, if there still is one, because no plain socket will be needed. */
    public synchronized void closeSpare() {
        Channel unused = takeSpare();
        if (unused != null) {
            socket = null;
            unused.unsafe().closeForcibly();
        }
    }

    /** Adds the options that have been set to the map, and returns that map. As on epoll, MD5 keys are left out. */
    synchronized Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> all) {
        settings.forEach((name, setting) -> {
            if (!name.equals(MD5_KEYS)) {
                all.put(setting.option, setting.value);
            }
        });
        return all;
    }

    public synchronized boolean sharesPort() {
        return Boolean.TRUE.equals(valueOf(REUSE_PORT));
    }

    /** Returns how long TCP would bear a silent peer with these options, or 0 if none of them says. */
    synchronized long toleratedSilenceMillis() {
        long userTimeout = number("TCP_USER_TIMEOUT");
        if (userTimeout > 0
                || Stream.of("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT").noneMatch(settings::containsKey)) {
            return Math.max(0, userTimeout);
        }
        return TimeUnit.SECONDS.toMillis(number("TCP_KEEPIDLE") + number("TCP_KEEPINTVL") * number("TCP_KEEPCNT"));
    }

    private long number(String name) {
        return ((Number) requireNonNull(valueOf(name))).longValue();
    }

    /** Warns, naming the options, if any is set on a listener that also has providers other than {@code socket}. */
    public synchronized void warnOfNoEffect(InetSocketAddress address, List<?> providers) {
        List<String> names = settings.keySet().stream()
                .filter(name -> !Objects.equals(valueOf(name), defaults.get(name)))
                .toList();
        if (!names.isEmpty() && !providers.isEmpty()) {
            LOGGER.log(
                    Hints.level(),
                    "The listener on " + address + " cannot apply " + String.join(", ", names) + " to " + providers
                            + "; only the socket provider can");
        }
    }
}
