package dev.nettyrdma.option;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.RecvByteBufAllocator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The base of the configs of channels and server channels, either of which may come to have a plain socket. */
public abstract class StreamChannelConfig extends OptionTableConfig {
    private final SocketOnlyOptions socketOptions;

    StreamChannelConfig(
            Channel channel,
            Observer observer,
            ByteBufAllocator registeredAllocator,
            RecvByteBufAllocator recvAllocator,
            Map<String, Object> socketDefaults) {
        super(channel, observer, registeredAllocator, recvAllocator);
        socketOptions = new SocketOnlyOptions(socketDefaults);
    }

    public final SocketOnlyOptions socketOptions() {
        return socketOptions;
    }

    void onSocketOptionChanged() {}

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return socketOptions.addTo(super.getOptions());
    }

    @Override
    public <T> @Nullable T getOption(ChannelOption<T> option) {
        T value = super.getOption(option);
        return value == null && socketOptions.includes(option) ? socketOptions.get(option) : value;
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        if (super.setOption(option, value)) {
            return true;
        }
        if (!socketOptions.includes(option)) {
            return false;
        }
        socketOptions.set(option, value);
        onSocketOptionChanged();
        return true;
    }
}
