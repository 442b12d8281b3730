package dev.nettyrdma.option;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.provider.ProviderRules;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Holds the values of one channel's socket options and transport options. Any thread may use it. Each access takes a
 * lock, which is acceptable because a connection reads no option here for each message.
 */
public final class OptionTable {
    /**
     * The default of {@code SO_RCVBUF} and {@code SO_SNDBUF}, in bytes. The former is a connection's receive window.
     */
    public static final int DEFAULT_WINDOW = 2 << 20;

    /** The declared options with their current values. Null stands for an option that has no default and is not set. */
    private final IdentityHashMap<ChannelOption<?>, @Nullable Object> values = new IdentityHashMap<>(12);

    /** The options that have been set, as opposed to those that still have their default. */
    private final Set<ChannelOption<?>> explicitlySet = new HashSet<>(0);

    /** The value of {@code PROVIDERS}, parsed, or null if it is not set. */
    private volatile @Nullable ProviderRules providers;

    /** Declares an option, with its default. */
    synchronized <T> OptionTable declare(ChannelOption<T> option, @Nullable T value) {
        values.put(option, value);
        return this;
    }

    synchronized boolean isDeclared(ChannelOption<?> option) {
        return values.containsKey(option);
    }

    /** Returns an option's value, or null if it has none or is not declared. */
    @SuppressWarnings("unchecked")
    synchronized <T> @Nullable T find(ChannelOption<T> option) {
        return (T) values.get(option);
    }

    /** Returns the value of an option that is declared with a default, or has been set. */
    public <T> T get(ChannelOption<T> option) {
        return requireNonNull(find(option));
    }

    /**
     * Validates and stores a value, which must have the type of the option's default. The only option without a
     * default, and the only string, is the list of providers.
     */
    synchronized <T> void set(ChannelOption<T> option, T value) {
        Object old = values.get(option);
        Class<?> type = old == null ? String.class : old.getClass();
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException(option + ": '" + value + "' is not of type " + type.getSimpleName());
        }
        if (value instanceof String list) {
            providers = ProviderRules.always(Providers.parseList(option.name(), list));
        } else if (value instanceof Integer number && number < 0 && !option.equals(ChannelOption.SO_LINGER)) {
            throw new IllegalArgumentException(option + ": " + number + " is negative");
        }
        values.put(option, value);
        explicitlySet.add(option);
    }

    /** Changes an option's default. A value that has been set stays. */
    synchronized <T> void setDefault(ChannelOption<T> option, T value) {
        if (!explicitlySet.contains(option)) {
            values.put(option, value);
        }
    }

    public synchronized boolean isAnySet() {
        return !explicitlySet.isEmpty();
    }

    /** Returns an option's value if it has been set explicitly, and otherwise null. */
    public synchronized <T> @Nullable T findIfSet(ChannelOption<T> option) {
        return explicitlySet.contains(option) ? find(option) : null;
    }

    /**
     * Copies an option to another config if it has been set explicitly. Defaults are not copied, because setting a
     * buffer size on a socket turns the kernel's automatic tuning off.
     */
    public synchronized <T> void forwardIfSet(ChannelOption<T> option, ChannelConfig target) {
        if (explicitlySet.contains(option)) {
            target.setOption(option, get(option));
        }
    }

    /** Adds every option that has a value to the map, and returns that map. */
    synchronized Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> all) {
        values.forEach((option, value) -> {
            if (value != null) {
                all.put(option, value);
            }
        });
        return all;
    }

    /** Returns the providers that the channel's {@code PROVIDERS} option lists, or the loop's rules if it is not set. */
    public ProviderRules rulesOr(ProviderRules loopDefault) {
        ProviderRules own = providers;
        return own == null ? loopDefault : own;
    }
}
