package dev.nettyrdma;

import dev.nettyrdma.channel.DatagramChannelCore;
import dev.nettyrdma.channel.NettyUnsafe;
import dev.nettyrdma.datagram.DatagramPort;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.DatagramChannelConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DatagramChannel} over the unreliable datagrams of verbs, or over libfabric's {@code udp} provider where
 * either end has no device. Its peers must be channels of this class. As with UDP, a datagram may be lost after its
 * write has succeeded. Multicast and broadcast are refused.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "datagram"}
 *
 * <p>As with any Netty channel, any thread may call its methods. The work is done, and listeners are notified, on the
 * channel's event loop.
 */
public final class RdmaDatagramChannel extends AbstractChannel implements UnicastChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(true, 16);

    private final DatagramChannelCore core = new DatagramChannelCore(this, (Io) unsafe(), RdmaByteBufAllocator.DEFAULT);

    /** Makes a channel that is not bound. A {@code Bootstrap} calls this. */
    public RdmaDatagramChannel() {
        super(null);
    }

    /**
     * Tells the best provider that this channel has. A peer without a device is still reached over {@code udp}. Any
     * thread may call this.
     *
     * @return {@code "verbs"} if the channel has a device, {@code "udp"} if it has none, or null if it is not bound
     */
    public @Nullable String provider() {
        DatagramPort current = core.port();
        return current == null ? null : current.provider();
    }

    /**
     * Tells how large a datagram from this channel can be. The write of a larger one fails. Any thread may call this.
     *
     * @return the most bytes of payload, or 0 if the channel is not bound
     */
    public int maxPayloadSize() {
        DatagramPort current = core.port();
        return current == null ? 0 : current.maxPayload();
    }

    @Override
    public DatagramChannelConfig config() {
        return core.config();
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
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
    public boolean isConnected() {
        return remoteAddress() != null;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return core.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return core.connectedTo();
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return localAddress();
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remoteAddress();
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        return core.filterOutboundMessage(message);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer outbound) {
        core.doWrite(outbound);
    }

    @Override
    protected void doDisconnect() {
        core.doDisconnect();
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

    /** Joins the core to the parts of Netty that only a nested class may extend or call. */
    private final class Io extends AbstractUnsafe implements NettyUnsafe {
        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            if (promise.setUncancellable() && ensureOpen(promise)) {
                core.connect(remote, local, promise);
            }
        }

        @Override
        public void close(ChannelPromise promise) {
            core.close(promise, super::close);
        }

        @Override
        public void writeFlushed() {
            super.flush0();
        }

        @Override
        public Throwable annotateConnectFailure(Throwable cause, SocketAddress remote) {
            return annotateConnectException(cause, remote);
        }
    }
}
