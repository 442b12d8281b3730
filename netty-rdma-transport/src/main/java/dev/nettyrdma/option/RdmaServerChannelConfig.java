package dev.nettyrdma.option;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.netty.util.NetUtil;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The options of an {@code RdmaServerChannel}. */
public final class RdmaServerChannelConfig extends OptionTableConfig implements ServerSocketChannelConfig {
    private final SocketOnlyOptions socketOptions = new SocketOnlyOptions();

    public RdmaServerChannelConfig(Channel channel, Observer observer, ByteBufAllocator registeredAllocator) {
        super(channel, observer, registeredAllocator, new ServerChannelRecvByteBufAllocator());
        options.declare(ChannelOption.SO_BACKLOG, NetUtil.SOMAXCONN)
                .declare(ChannelOption.SO_RCVBUF, OptionTable.DEFAULT_WINDOW)
                .declare(ChannelOption.SO_REUSEADDR, true)
                .declare(ChannelOption.TCP_FASTOPEN, 0)
                .declare(TransportOptions.PROVIDERS, null);
    }

    public SocketOnlyOptions socketOptions() {
        return socketOptions;
    }

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return socketOptions.addTo(super.getOptions());
    }

    @Override
    public <T> @Nullable T getOption(ChannelOption<T> option) {
        return SocketOnlyOptions.includes(option) ? socketOptions.get(option) : super.getOption(option);
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        if (!SocketOnlyOptions.includes(option)) {
            return super.setOption(option, value);
        }
        Object earlier = socketOptions.set(option, value);
        try {
            observer.onOptionChanged();
        } catch (RuntimeException e) {
            socketOptions.restore(option, earlier); // A bound socket has refused it.
            throw e;
        }
        return true;
    }

    @Override
    public int getBacklog() {
        return options.get(ChannelOption.SO_BACKLOG);
    }

    @Override
    public ServerSocketChannelConfig setBacklog(int value) {
        setOption(ChannelOption.SO_BACKLOG, value);
        return this;
    }

    @Override
    public int getReceiveBufferSize() {
        return options.get(ChannelOption.SO_RCVBUF);
    }

    @Override
    public ServerSocketChannelConfig setReceiveBufferSize(int value) {
        setOption(ChannelOption.SO_RCVBUF, value);
        return this;
    }

    @Override
    public boolean isReuseAddress() {
        return options.get(ChannelOption.SO_REUSEADDR);
    }

    @Override
    public ServerSocketChannelConfig setReuseAddress(boolean value) {
        setOption(ChannelOption.SO_REUSEADDR, value);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
        return this; // As on Linux's sockets, these have no effect.
    }

    @Override
    public ServerSocketChannelConfig setConnectTimeoutMillis(int millis) {
        super.setConnectTimeoutMillis(millis);
        return this;
    }

    @Override
    @Deprecated
    public ServerSocketChannelConfig setMaxMessagesPerRead(int count) {
        super.setMaxMessagesPerRead(count);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setWriteSpinCount(int count) {
        super.setWriteSpinCount(count);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setAllocator(ByteBufAllocator allocator) {
        super.setAllocator(allocator);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setRecvByteBufAllocator(RecvByteBufAllocator allocator) {
        super.setRecvByteBufAllocator(allocator);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setAutoRead(boolean autoRead) {
        super.setAutoRead(autoRead);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setMessageSizeEstimator(MessageSizeEstimator estimator) {
        super.setMessageSizeEstimator(estimator);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setWriteBufferWaterMark(WriteBufferWaterMark waterMark) {
        super.setWriteBufferWaterMark(waterMark);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setWriteBufferHighWaterMark(int bytes) {
        super.setWriteBufferHighWaterMark(bytes);
        return this;
    }

    @Override
    public ServerSocketChannelConfig setWriteBufferLowWaterMark(int bytes) {
        super.setWriteBufferLowWaterMark(bytes);
        return this;
    }
}
