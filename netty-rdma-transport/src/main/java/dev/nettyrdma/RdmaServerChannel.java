package dev.nettyrdma;

import dev.nettyrdma.channel.ServerChannelCore;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ServerSocketChannel} that accepts {@link RdmaChannel}s, and stands in for {@code EpollServerSocketChannel}.
 * It listens on one port number with each listed provider that can serve its address. RDMA cannot use a loopback
 * address, so bind the wildcard or the address of the RDMA interface.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "server"}
 *
 * <p>{@code SO_REUSEPORT} and epoll's other server options apply to the {@code socket} provider. A bind warns, by the
 * option's name, if it also has a provider to which they cannot apply.
 *
 * <p>The future of {@link #close()} completes once the port can be bound again.
 *
 * <p>As with any Netty channel, any thread may call its methods. The work is done, and listeners are notified, on the
 * channel's event loop.
 */
public final class RdmaServerChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final ServerChannelCore core =
            new ServerChannelCore(this, RdmaByteBufAllocator.DEFAULT, () -> RdmaChannel.newChild(this));

    /** Makes a server channel that is not bound. A {@code ServerBootstrap} calls this. */
    public RdmaServerChannel() {}

    @Override
    public ServerSocketChannelConfig config() {
        return core.config();
    }

    @Override
    public boolean isOpen() {
        return core.isOpen();
    }

    @Override
    public boolean isActive() {
        return core.isActive();
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return (InetSocketAddress) super.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return null;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return core.localAddress();
    }

    @Override
    public ChannelFuture bind(SocketAddress address) {
        return bind(address, newPromise());
    }

    @Override
    public ChannelFuture bind(SocketAddress address, ChannelPromise promise) {
        return core.bind(address, promise);
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return core.isCompatible(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        core.doRegister(promise);
    }

    @Override
    protected void doDeregister() {
        core.doDeregister();
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        core.doBind(address);
    }

    @Override
    protected void doBeginRead() {
        core.doBeginRead();
    }

    @Override
    protected void doClose() {
        core.doClose();
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Io();
    }

    /** Joins the core to the part of Netty that only a nested class may extend. */
    private final class Io extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            safeSetFailure(promise, new UnsupportedOperationException());
        }

        @Override
        public void close(ChannelPromise promise) {
            core.close(promise, super::close);
        }
    }
}
