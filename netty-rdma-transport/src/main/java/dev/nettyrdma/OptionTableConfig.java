package dev.nettyrdma;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.RecvByteBufAllocator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A channel's config that keeps the options it declares in an {@link OptionTable}, and leaves the rest to Netty. */
abstract class OptionTableConfig extends DefaultChannelConfig {
    final OptionTable options = new OptionTable();

    OptionTableConfig(Channel channel, RecvByteBufAllocator readSizing) {
        super(channel, readSizing);
        super.setAllocator(RdmaByteBufAllocator.DEFAULT);
    }

    /** An option of the table has been set. */
    void onOptionChanged() {}

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return options.addTo(super.getOptions());
    }

    @Override
    public <T> @Nullable T getOption(ChannelOption<T> option) {
        return options.has(option) ? options.find(option) : super.getOption(option);
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        if (!options.has(option)) {
            return super.setOption(option, value);
        }
        options.set(option, value);
        onOptionChanged();
        return true;
    }
}
