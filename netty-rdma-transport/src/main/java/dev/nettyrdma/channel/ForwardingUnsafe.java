package dev.nettyrdma.channel;

import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Channel.Unsafe} that forwards everything except writing and the start of a deregistration to the channel's {@code AbstractUnsafe}. Netty makes
 * {@code write} and {@code flush} final there, so the {@link WriteShortcut} has to wrap that object to intercept them.
 */
@SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
abstract class ForwardingUnsafe implements Channel.Unsafe {
    final NettyUnsafe netty;

    ForwardingUnsafe(NettyUnsafe netty) {
        this.netty = netty;
    }

    /** Is called just before Netty queues the task that deregisters the channel. */
    abstract void beforeDeregister();

    @Override
    public final RecvByteBufAllocator.Handle recvBufAllocHandle() {
        return netty.recvBufAllocHandle();
    }

    @Override
    public final SocketAddress localAddress() {
        return netty.localAddress();
    }

    @Override
    public final SocketAddress remoteAddress() {
        return netty.remoteAddress();
    }

    @Override
    public final void register(EventLoop loop, ChannelPromise promise) {
        netty.register(loop, promise);
    }

    @Override
    public final void bind(SocketAddress local, ChannelPromise promise) {
        netty.bind(local, promise);
    }

    @Override
    public final void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
        netty.connect(remote, local, promise);
    }

    @Override
    public final void disconnect(ChannelPromise promise) {
        netty.disconnect(promise);
    }

    @Override
    public final void close(ChannelPromise promise) {
        netty.close(promise);
    }

    @Override
    public final void closeForcibly() {
        netty.closeForcibly();
    }

    @Override
    public final void deregister(ChannelPromise promise) {
        if (promise.setUncancellable()) {
            beforeDeregister();
            netty.deregister(promise);
        }
    }

    @Override
    public final void beginRead() {
        netty.beginRead();
    }

    @Override
    public final ChannelPromise voidPromise() {
        return netty.voidPromise();
    }
}
