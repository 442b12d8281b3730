package dev.nettyrdma.option;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.SocketChannelConfig;

/** The options of an {@code RdmaChannel}. */
public final class RdmaChannelConfig extends StreamChannelConfig implements SocketChannelConfig {
    private static final int DEFAULT_LIVENESS_MILLIS = 60_000;
    private final RecvByteBufAllocator defaultRecvAllocator = getRecvByteBufAllocator();

    public RdmaChannelConfig(Channel channel, Observer observer, ByteBufAllocator registeredAllocator) {
        super(
                channel,
                observer,
                registeredAllocator,
                new AdaptiveRecvByteBufAllocator(),
                SocketOnlyOptions.OF_CONNECTIONS);
        options.declare(ChannelOption.SO_RCVBUF, OptionTable.DEFAULT_WINDOW)
                .declare(ChannelOption.SO_SNDBUF, OptionTable.DEFAULT_WINDOW)
                .declare(ChannelOption.SO_LINGER, -1)
                .declare(ChannelOption.SO_KEEPALIVE, false)
                .declare(ChannelOption.SO_REUSEADDR, false)
                .declare(ChannelOption.TCP_NODELAY, true)
                .declare(ChannelOption.TCP_FASTOPEN_CONNECT, false)
                .declare(ChannelOption.IP_TOS, 0)
                .declare(ChannelOption.ALLOW_HALF_CLOSURE, false)
                .declare(TransportOptions.PROVIDERS, null)
                .declare(TransportOptions.LIVENESS_TIMEOUT_MILLIS, DEFAULT_LIVENESS_MILLIS);
    }

    /** Lets TCP's own ways of giving up on a silent peer set the liveness timeout, unless that has been set itself. */
    @Override
    void onSocketOptionChanged() {
        long millis = socketOptions().toleratedSilenceMillis();
        options.setDefault(
                TransportOptions.LIVENESS_TIMEOUT_MILLIS,
                millis <= 0 ? DEFAULT_LIVENESS_MILLIS : (int) Math.min(millis, Integer.MAX_VALUE));
        observer.onOptionChanged();
    }

    /**
     * Tells whether the application has set its own {@link RecvByteBufAllocator}. If so, received bytes are copied into
     * buffers of the size that it chooses. Otherwise the pipeline gets them in the buffers that already hold them.
     */
    public boolean hasCustomRecvAllocator() {
        return getRecvByteBufAllocator() != defaultRecvAllocator;
    }

    @Override
    public boolean isTcpNoDelay() {
        return options.get(ChannelOption.TCP_NODELAY);
    }

    @Override
    public SocketChannelConfig setTcpNoDelay(boolean value) {
        setOption(ChannelOption.TCP_NODELAY, value);
        return this;
    }

    @Override
    public int getSoLinger() {
        return options.get(ChannelOption.SO_LINGER);
    }

    @Override
    public SocketChannelConfig setSoLinger(int value) {
        setOption(ChannelOption.SO_LINGER, value);
        return this;
    }

    @Override
    public int getSendBufferSize() {
        return options.get(ChannelOption.SO_SNDBUF);
    }

    @Override
    public SocketChannelConfig setSendBufferSize(int value) {
        setOption(ChannelOption.SO_SNDBUF, value);
        return this;
    }

    @Override
    public int getReceiveBufferSize() {
        return options.get(ChannelOption.SO_RCVBUF);
    }

    @Override
    public SocketChannelConfig setReceiveBufferSize(int value) {
        setOption(ChannelOption.SO_RCVBUF, value);
        return this;
    }

    @Override
    public boolean isKeepAlive() {
        return options.get(ChannelOption.SO_KEEPALIVE);
    }

    @Override
    public SocketChannelConfig setKeepAlive(boolean value) {
        setOption(ChannelOption.SO_KEEPALIVE, value);
        return this;
    }

    @Override
    public int getTrafficClass() {
        return options.get(ChannelOption.IP_TOS);
    }

    @Override
    public SocketChannelConfig setTrafficClass(int value) {
        setOption(ChannelOption.IP_TOS, value);
        return this;
    }

    @Override
    public boolean isReuseAddress() {
        return options.get(ChannelOption.SO_REUSEADDR);
    }

    @Override
    public SocketChannelConfig setReuseAddress(boolean value) {
        setOption(ChannelOption.SO_REUSEADDR, value);
        return this;
    }

    @Override
    public boolean isAllowHalfClosure() {
        return options.get(ChannelOption.ALLOW_HALF_CLOSURE);
    }

    @Override
    public SocketChannelConfig setAllowHalfClosure(boolean value) {
        setOption(ChannelOption.ALLOW_HALF_CLOSURE, value);
        return this;
    }

    @Override
    public SocketChannelConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
        return this; // As on Linux's sockets, these have no effect.
    }

    @Override
    public SocketChannelConfig setConnectTimeoutMillis(int millis) {
        super.setConnectTimeoutMillis(millis);
        return this;
    }

    @Override
    @Deprecated
    public SocketChannelConfig setMaxMessagesPerRead(int count) {
        super.setMaxMessagesPerRead(count);
        return this;
    }

    @Override
    public SocketChannelConfig setWriteSpinCount(int count) {
        super.setWriteSpinCount(count);
        return changed();
    }

    @Override
    public SocketChannelConfig setAllocator(ByteBufAllocator allocator) {
        super.setAllocator(allocator);
        return changed();
    }

    @Override
    public SocketChannelConfig setRecvByteBufAllocator(RecvByteBufAllocator allocator) {
        super.setRecvByteBufAllocator(allocator);
        return changed();
    }

    @Override
    public SocketChannelConfig setAutoRead(boolean autoRead) {
        super.setAutoRead(autoRead);
        return this;
    }

    @Override
    public SocketChannelConfig setMessageSizeEstimator(MessageSizeEstimator estimator) {
        super.setMessageSizeEstimator(estimator);
        return changed();
    }

    @Override
    public SocketChannelConfig setWriteBufferWaterMark(WriteBufferWaterMark waterMark) {
        super.setWriteBufferWaterMark(waterMark);
        return changed();
    }

    @Override
    public SocketChannelConfig setAutoClose(boolean autoClose) {
        super.setAutoClose(autoClose);
        return changed();
    }

    @Override
    public SocketChannelConfig setWriteBufferHighWaterMark(int bytes) {
        super.setWriteBufferHighWaterMark(bytes);
        return changed();
    }

    @Override
    public SocketChannelConfig setWriteBufferLowWaterMark(int bytes) {
        super.setWriteBufferLowWaterMark(bytes);
        return changed();
    }

    /** Reports a change to one of Netty's own options, which a plain socket has to follow. */
    private SocketChannelConfig changed() {
        if (observer != null) { // Netty's constructor sets an option too.
            observer.onOptionChanged();
        }
        return this;
    }
}
