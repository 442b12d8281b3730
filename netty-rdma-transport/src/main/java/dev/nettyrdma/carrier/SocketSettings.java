package dev.nettyrdma.carrier;

import dev.nettyrdma.option.RdmaChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Copies a channel's options to the socket of its {@link SocketCarrier}. */
final class SocketSettings {
    /** The options that are set on the kernel's socket, if the application has set them. */
    private static final List<ChannelOption<?>> KERNEL_OPTIONS = List.of(
            ChannelOption.SO_RCVBUF,
            ChannelOption.SO_LINGER,
            ChannelOption.SO_SNDBUF,
            ChannelOption.SO_KEEPALIVE,
            ChannelOption.SO_REUSEADDR,
            ChannelOption.TCP_NODELAY,
            ChannelOption.IP_TOS);

    private final RdmaChannelConfig owner;
    private final SocketChannelConfig socket;
    private final PlainSockets kind;

    /** The value that each of those options was last given, since setting one again would cost a system call. */
    private final @Nullable Object[] applied = new Object[KERNEL_OPTIONS.size()];

    SocketSettings(RdmaChannelConfig owner, SocketChannel channel, PlainSockets kind) {
        this.kind = kind;
        this.owner = owner;
        socket = channel.config();
        owner.socketOptions().attach(channel);
        socket.setAllowHalfClosure(true); // SocketEvents decides what the end of the input leads to.
        apply();
    }

    /** Copies every option but auto-read, which {@link SocketEvents} keeps in step with the calls of {@code read()}. */
    @SuppressWarnings("unchecked")
    void apply() {
        for (int i = 0; i < applied.length && owner.options().isAnySet(); i++) {
            ChannelOption<Object> option = (ChannelOption<Object>) KERNEL_OPTIONS.get(i);
            Object value = owner.options().findIfSet(option);
            if (value != null && !value.equals(applied[i])) {
                applied[i] = value; // A value that is refused must not hold up the options that are set later.
                socket.setOption(option, value);
            }
        }
        socket.setAllocator(owner.getAllocator())
                .setMessageSizeEstimator(owner.getMessageSizeEstimator())
                .setWriteBufferWaterMark(owner.getWriteBufferWaterMark())
                .setWriteSpinCount(owner.getWriteSpinCount())
                .setAutoClose(owner.isAutoClose());
        RecvByteBufAllocator reads = owner.getRecvByteBufAllocator();
        if (reads != socket.getRecvByteBufAllocator() && (!owner.hasCustomRecvAllocator() || kind.canUse(reads))) {
            socket.setRecvByteBufAllocator(reads);
        }
    }
}
