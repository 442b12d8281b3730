package dev.nettyrdma.option;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.RecvByteBufAllocator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The base of the three channel configs. It keeps the options that a subclass declares in an {@link OptionTable}, and
 * leaves the rest to Netty's {@link DefaultChannelConfig}.
 */
public abstract class OptionTableConfig extends DefaultChannelConfig {
    /** Receives the changes that a channel must act on. It is called on whichever thread made the change. */
    public interface Observer {
        /** Reports that auto-read has been turned off. */
        void onAutoReadCleared();

        /** Reports that an option has been set which a connection or a socket may have to follow. */
        default void onOptionChanged() {}
    }

    final OptionTable options = new OptionTable();

    final Observer observer;
    private final ByteBufAllocator initialAllocator;

    private volatile ByteBufAllocator registeredAllocator;
    private volatile boolean allocatorSet;

    OptionTableConfig(
            Channel channel,
            Observer observer,
            ByteBufAllocator registeredAllocator,
            RecvByteBufAllocator recvAllocator) {
        super(channel, recvAllocator);
        this.observer = observer;
        this.registeredAllocator = registeredAllocator;
        initialAllocator = registeredAllocator;
        super.setAllocator(registeredAllocator);
    }

    public final OptionTable options() {
        return options;
    }

    /**
     * Returns the allocator of registered memory, or Netty's after {@link #useNettyAllocator}. It is the channel's default,
     * but the application may have set another.
     */
    public final ByteBufAllocator registeredAllocator() {
        return registeredAllocator;
    }

    /** Makes Netty's allocator the channel's default, because a plain socket has no use for registered memory. */
    public final void useNettyAllocator() {
        use(ByteBufAllocator.DEFAULT);
    }

    /** Undoes {@link #useNettyAllocator}, for a channel whose providers have changed since. */
    public final void useRegisteredAllocator() {
        use(initialAllocator);
    }

    private void use(ByteBufAllocator allocator) {
        registeredAllocator = allocator;
        if (!allocatorSet) {
            super.setAllocator(allocator);
        }
    }

    @Override
    public ChannelConfig setAllocator(ByteBufAllocator allocator) {
        super.setAllocator(allocator);
        allocatorSet = true;
        return this;
    }

    @Override
    protected final void autoReadCleared() {
        observer.onAutoReadCleared();
    }

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return options.addTo(super.getOptions());
    }

    @Override
    public <T> @Nullable T getOption(ChannelOption<T> option) {
        return options.isDeclared(option) ? options.find(option) : super.getOption(option);
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        if (!options.isDeclared(option)) {
            return super.setOption(option, value);
        }
        options.set(option, value);
        observer.onOptionChanged();
        return true;
    }
}
