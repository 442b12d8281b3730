package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.SocketCarrier;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Channel.Unsafe} that the pipeline of an {@code RdmaChannel} calls. It sends writes and reads to the socket
 * once the channel is on the {@code socket} provider, and otherwise writes to the {@link WriteShortcut}. The rest goes to
 * the channel's {@code AbstractUnsafe}, which has to be wrapped because Netty makes those methods final there.
 */
@SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
final class ForwardingUnsafe implements Channel.Unsafe {
    private final NettyUnsafe netty;
    private final WriteShortcut shortcut;
    private final SocketChannelCore core;

    ForwardingUnsafe(NettyUnsafe netty, WriteShortcut shortcut, SocketChannelCore core) {
        this.netty = netty;
        this.shortcut = shortcut;
        this.core = core;
    }

    SocketChannelCore core() {
        return core;
    }

    @Override
    public void write(Object message, ChannelPromise promise) {
        SocketCarrier socket = core.socket();
        if (socket != null) {
            socket.write(message, promise);
        } else {
            shortcut.write(message, promise);
        }
    }

    @Override
    public void flush() {
        SocketCarrier socket = core.socket();
        if (socket != null) {
            socket.flush();
        } else {
            shortcut.flush();
        }
    }

    @Override
    public @Nullable ChannelOutboundBuffer outboundBuffer() {
        SocketCarrier socket = core.socket();
        return socket != null ? socket.outboundBuffer() : shortcut.outboundBuffer();
    }

    @Override
    public RecvByteBufAllocator.Handle recvBufAllocHandle() {
        return netty.recvBufAllocHandle();
    }

    @Override
    public SocketAddress localAddress() {
        return netty.localAddress();
    }

    @Override
    public SocketAddress remoteAddress() {
        return netty.remoteAddress();
    }

    @Override
    public void register(EventLoop loop, ChannelPromise promise) {
        netty.register(loop, promise);
    }

    @Override
    public void bind(SocketAddress local, ChannelPromise promise) {
        netty.bind(local, promise);
    }

    @Override
    public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
        netty.connect(remote, local, promise);
    }

    @Override
    public void disconnect(ChannelPromise promise) {
        netty.disconnect(promise);
    }

    @Override
    public void close(ChannelPromise promise) {
        netty.close(promise);
    }

    @Override
    public void closeForcibly() {
        netty.closeForcibly();
    }

    @Override
    public void deregister(ChannelPromise promise) {
        if (promise.setUncancellable()) {
            core.beforeDeregister();
            netty.deregister(promise);
        }
    }

    @Override
    public void beginRead() {
        SocketCarrier socket = core.socket();
        if (socket != null) {
            socket.beginRead();
        } else {
            netty.beginRead();
        }
    }

    @Override
    public ChannelPromise voidPromise() {
        return netty.voidPromise();
    }
}
