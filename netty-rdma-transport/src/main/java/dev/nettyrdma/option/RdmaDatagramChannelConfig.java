package dev.nettyrdma.option;

import dev.nettyrdma.datagram.Multicast;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.DatagramChannelConfig;
import java.net.InetAddress;
import java.net.NetworkInterface;
import org.jspecify.annotations.Nullable;

/**
 * The options of an {@code RdmaDatagramChannel}. Of the socket options, only {@code SO_RCVBUF} has an effect. The
 * others are stored so that code written for UDP can set them and read them back.
 */
public final class RdmaDatagramChannelConfig extends OptionTableConfig implements DatagramChannelConfig {
    private volatile boolean wantsToSharePort;

    public RdmaDatagramChannelConfig(Channel channel, Observer observer, ByteBufAllocator registeredAllocator) {
        super(channel, observer, registeredAllocator, new AdaptiveRecvByteBufAllocator());
        options.declare(ChannelOption.SO_SNDBUF, OptionTable.DEFAULT_WINDOW)
                .declare(ChannelOption.SO_RCVBUF, OptionTable.DEFAULT_WINDOW)
                .declare(ChannelOption.IP_TOS, 0)
                .declare(ChannelOption.SO_REUSEADDR, false)
                .declare(ChannelOption.SO_BROADCAST, false)
                .declare(ChannelOption.IP_MULTICAST_LOOP_DISABLED, false)
                .declare(ChannelOption.IP_MULTICAST_TTL, 1)
                .declare(TransportOptions.PROVIDERS, null);
    }

    /** Tells whether {@code SO_REUSEPORT} was asked for and refused, so that a failed bind can say so. */
    public boolean wantsToSharePort() {
        return wantsToSharePort;
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        if (SocketOnlyOptions.isReusePort(option)) {
            wantsToSharePort = Boolean.TRUE.equals(value);
        }
        return super.setOption(option, value);
    }

    @Override
    public int getSendBufferSize() {
        return options.get(ChannelOption.SO_SNDBUF);
    }

    @Override
    public DatagramChannelConfig setSendBufferSize(int value) {
        setOption(ChannelOption.SO_SNDBUF, value);
        return this;
    }

    @Override
    public int getReceiveBufferSize() {
        return options.get(ChannelOption.SO_RCVBUF);
    }

    @Override
    public DatagramChannelConfig setReceiveBufferSize(int value) {
        setOption(ChannelOption.SO_RCVBUF, value);
        return this;
    }

    @Override
    public int getTrafficClass() {
        return options.get(ChannelOption.IP_TOS);
    }

    @Override
    public DatagramChannelConfig setTrafficClass(int value) {
        setOption(ChannelOption.IP_TOS, value);
        return this;
    }

    @Override
    public boolean isReuseAddress() {
        return options.get(ChannelOption.SO_REUSEADDR);
    }

    @Override
    public DatagramChannelConfig setReuseAddress(boolean value) {
        setOption(ChannelOption.SO_REUSEADDR, value);
        return this;
    }

    @Override
    public boolean isBroadcast() {
        return options.get(ChannelOption.SO_BROADCAST);
    }

    @Override
    public DatagramChannelConfig setBroadcast(boolean value) {
        setOption(ChannelOption.SO_BROADCAST, value);
        return this;
    }

    @Override
    public boolean isLoopbackModeDisabled() {
        return options.get(ChannelOption.IP_MULTICAST_LOOP_DISABLED);
    }

    @Override
    public DatagramChannelConfig setLoopbackModeDisabled(boolean value) {
        setOption(ChannelOption.IP_MULTICAST_LOOP_DISABLED, value);
        return this;
    }

    @Override
    public int getTimeToLive() {
        return options.get(ChannelOption.IP_MULTICAST_TTL);
    }

    @Override
    public DatagramChannelConfig setTimeToLive(int value) {
        setOption(ChannelOption.IP_MULTICAST_TTL, value);
        return this;
    }

    @Override
    public @Nullable InetAddress getInterface() {
        return null;
    }

    @Override
    public DatagramChannelConfig setInterface(InetAddress value) {
        throw Multicast.unsupported();
    }

    @Override
    public @Nullable NetworkInterface getNetworkInterface() {
        return null;
    }

    @Override
    public DatagramChannelConfig setNetworkInterface(NetworkInterface value) {
        throw Multicast.unsupported();
    }

    @Override
    @Deprecated
    @SuppressWarnings("InlineMeSuggester")
    public DatagramChannelConfig setMaxMessagesPerRead(int value) {
        super.setMaxMessagesPerRead(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setWriteSpinCount(int value) {
        super.setWriteSpinCount(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setConnectTimeoutMillis(int value) {
        super.setConnectTimeoutMillis(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setAllocator(ByteBufAllocator value) {
        super.setAllocator(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
        super.setRecvByteBufAllocator(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setAutoRead(boolean value) {
        super.setAutoRead(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setAutoClose(boolean value) {
        super.setAutoClose(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setMessageSizeEstimator(MessageSizeEstimator value) {
        super.setMessageSizeEstimator(value);
        return this;
    }

    @Override
    public DatagramChannelConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
        super.setWriteBufferWaterMark(value);
        return this;
    }
}
