package dev.nettyrdma.option;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The options that a socket would keep in the kernel. None of them is read for each message. */
public final class OptionTable {
    public static final int DEFAULT_WINDOW = 2 << 20;

    private final IdentityHashMap<ChannelOption<?>, @Nullable Object> values = new IdentityHashMap<>(12);

    private final Set<ChannelOption<?>> chosen = new HashSet<>(0);

    /** Declares an option, with its default. */
    synchronized <T> OptionTable with(ChannelOption<T> option, @Nullable T value) {
        values.put(option, value);
        return this;
    }

    synchronized boolean has(ChannelOption<?> option) {
        return values.containsKey(option);
    }

    @SuppressWarnings("unchecked")
    synchronized <T> @Nullable T find(ChannelOption<T> option) {
        return (T) values.get(option);
    }

    public <T> T get(ChannelOption<T> option) {
        return requireNonNull(find(option));
    }

    synchronized <T> void set(ChannelOption<T> option, T value) {
        Object old = values.get(option);
        Class<?> type = old == null ? String.class : old.getClass();
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException(option + ": '" + value + "' is not of type " + type.getSimpleName());
        }
        if (value instanceof String providers) {
            Providers.parseList(option.name(), providers);
        } else if (value instanceof Integer number && number < 0 && !option.equals(ChannelOption.SO_LINGER)) {
            throw new IllegalArgumentException(option + ": " + number + " is negative");
        }
        values.put(option, value);
        chosen.add(option);
    }

    /** Passes on what the application has chosen. A default would turn the kernel's own tuning off. */
    public synchronized <T> void forwardIfSet(ChannelOption<T> option, ChannelConfig target) {
        if (chosen.contains(option)) {
            target.setOption(option, get(option));
        }
    }

    synchronized Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> all) {
        values.forEach((option, value) -> {
            if (value != null) {
                all.put(option, value);
            }
        });
        return all;
    }

    public List<Provider> providersOr(List<Provider> loopDefault) {
        String providers = find(TransportOptions.PROVIDERS);
        return providers == null ? loopDefault : Providers.parseList(TransportOptions.PROVIDERS.name(), providers);
    }
}
