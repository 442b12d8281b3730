package dev.nettyrdma;

import dev.nettyrdma.channel.NettyUnsafe;
import dev.nettyrdma.channel.OneSidedCalls;
import dev.nettyrdma.channel.PendingBytesPipeline;
import dev.nettyrdma.channel.SocketChannelCore;
import dev.nettyrdma.path.PathChange;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.rma.Transfer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPipeline;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A {@link SocketChannel} over RDMA, which stands in for {@code EpollSocketChannel}. It needs an event loop with an
 * {@link RdmaIoHandler}. Its peer must be an {@link RdmaServerChannel}, unless the {@code socket} provider is listed.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "client"}
 *
 * <p>The future of {@link #close()} waits until the peer's process has confirmed every byte whose write succeeded, until
 * the peer is gone, or until the linger time has passed. With a positive {@code SO_LINGER}, it fails if bytes are still
 * unconfirmed then, and says how many. Without one it succeeds in any case, as on TCP, and such a close is counted in
 * {@link RdmaStats#uncleanCloses()}. On the {@code socket} provider it completes as epoll's does.
 * {@link #closeFuture()} and {@code channelInactive} do not wait for it.
 *
 * <p>Beyond the byte stream, a channel on {@code verbs} or {@code tcp} can read and write memory that its peer has
 * exposed; see {@link RdmaRegion}.
 *
 * <p>As with any Netty channel, any thread may call its methods. The work is done, and listeners are notified, on the
 * channel's event loop.
 */
public final class RdmaChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final SocketChannelCore core = ((Io) super.unsafe()).core;

    /** Makes a client channel that is not connected. A {@code Bootstrap} calls this. */
    public RdmaChannel() {
        super(null);
    }

    private RdmaChannel(RdmaServerChannel parent) {
        super(parent);
    }

    private static RdmaPathEvent newPathEvent(PathChange move) {
        return new RdmaPathEvent(
                move.previousProvider(), move.previousDevice(), move.provider(), move.device(), move.reason());
    }

    /** Makes a child of a server channel, and returns its core. */
    static SocketChannelCore newChild(RdmaServerChannel parent) {
        return new RdmaChannel(parent).core;
    }

    /**
     * Tells which provider carries this channel, which need not be the first that was listed. It changes with an
     * {@link RdmaPathEvent}. Any thread may call this.
     *
     * @return the provider's name, such as {@code "verbs"}, or null if the channel has not connected yet
     */
    public @Nullable String provider() {
        Provider provider = core.provider();
        return provider == null ? null : provider.name();
    }

    /**
     * Tells which RDMA device carries this channel now. Any thread may call this.
     *
     * @return the device's name, such as {@code "mlx5_0"}, or null if the channel has not connected yet or its provider
     *     uses no device
     */
    public @Nullable String device() {
        return core.device();
    }

    /**
     * Gives this channel's peer the use of a region, until the region is revoked. Send the result to the peer in a
     * message of your own; it is good for this channel only. Any thread may call this.
     *
     * @param region the memory that the peer is to read or write
     * @return a future of the descriptor that the peer needs. It fails with {@link UnsupportedOperationException}
     *     unless the provider is {@code verbs} or {@code tcp}, with {@link java.nio.channels.NotYetConnectedException}
     *     before the channel has connected, and with an {@link IOException} if the channel is closed or the region is revoked or cannot be pinned
     */
    public Future<RdmaRemoteRegion> expose(RdmaRegion region) {
        return OneSidedCalls.expose(core, region.region(), RdmaRemoteRegion::new);
    }

    /**
     * Reads bytes of the peer's region and appends them to a buffer. The peer's handlers take no part. Any thread may
     * call this.
     *
     * @param region the descriptor that the peer sent over this channel
     * @param offset where in the region to start
     * @param target the buffer to append to. It stays the caller's to release, and must be left alone until the future
     *     has completed. Further reads into it on this channel may start meanwhile, and append in the order of their calls
     * @param length how many bytes to read
     * @return a future that completes when the bytes are in the buffer. It fails if the range lies outside the region,
     *     the region is not readable or has been revoked, the provider has no one-sided access, or the channel closes
     */
    public ChannelFuture readRemote(RdmaRemoteRegion region, long offset, ByteBuf target, int length) {
        return OneSidedCalls.start(core, promise -> Transfer.read(region.key(), offset, target, length, this, promise));
    }

    /**
     * Writes a buffer into the peer's region. The peer's handlers take no part, but the bytes are in place by the time
     * that they read whatever is flushed after this call. Any thread may call this.
     *
     * @param region the descriptor that the peer sent over this channel
     * @param offset where in the region to start
     * @param source the buffer whose readable bytes are written. It is released, also if the write fails
     * @return a future that completes when the bytes are in place, or on iWARP when they have been sent. It fails if the range lies outside the region, the
     *     region is not writable or has been revoked, the provider has no one-sided access, or the channel closes
     */
    public ChannelFuture writeRemote(RdmaRemoteRegion region, long offset, ByteBuf source) {
        return OneSidedCalls.write(
                core, source, promise -> Transfer.write(region.key(), offset, source, null, promise));
    }

    /**
     * Writes a buffer into the peer's region, and then tells the peer's pipeline with an {@link RdmaWriteEvent}. Any
     * thread may call this.
     *
     * @param region the descriptor that the peer sent over this channel
     * @param offset where in the region to start
     * @param source the buffer whose readable bytes are written. It is released, also if the write fails
     * @param notice a value of the caller's choice, which the event carries
     * @return a future like that of {@link #writeRemote(RdmaRemoteRegion, long, ByteBuf)}
     */
    public ChannelFuture writeRemote(RdmaRemoteRegion region, long offset, ByteBuf source, long notice) {
        return OneSidedCalls.write(
                core, source, promise -> Transfer.write(region.key(), offset, source, notice, promise));
    }

    @Override
    public @Nullable ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public SocketChannelConfig config() {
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
    public @Nullable InetSocketAddress localAddress() {
        return core.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return core.remoteAddress();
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
    public boolean isInputShutdown() {
        return core.isInputShutdown();
    }

    @Override
    public boolean isOutputShutdown() {
        return core.isOutputShutdown();
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return core.shutdownInput(promise);
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return core.shutdownOutput(promise);
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        return core.shutdown(promise);
    }

    /** {@return Netty's description of a channel, which ends with the provider once there is one} */
    @Override
    public String toString() {
        String text = super.toString();
        String provider = provider();
        return provider == null ? text : text.substring(0, text.length() - 1) + ", " + provider + "]";
    }

    @Override
    public Unsafe unsafe() {
        return ((Io) super.unsafe()).core.unsafe();
    }

    @Override
    protected Object filterOutboundMessage(Object message) throws IOException {
        return core.filterOutboundMessage(message);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer outbound) throws IOException {
        core.doWrite();
    }

    @Override
    protected void doShutdownOutput() {
        core.doShutdownOutput();
    }

    @Override
    protected void doDisconnect() {
        doClose();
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
    protected DefaultChannelPipeline newChannelPipeline() {
        return new PendingBytesPipeline(this);
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Io();
    }

    /** Joins the core to the parts of Netty that only a nested class may extend or call. */
    private final class Io extends AbstractUnsafe implements NettyUnsafe {
        /** It is made here because Netty's constructor asks for {@link RdmaChannel#unsafe} before the channel's fields are set. */
        final SocketChannelCore core = new SocketChannelCore(
                RdmaChannel.this,
                this,
                RdmaByteBufAllocator.DEFAULT,
                () -> new RdmaChannel().core,
                RdmaChannel::newPathEvent);

        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            if (!promise.isDone() && ensureOpen(promise)) {
                core.connect(remote, local, promise);
            }
        }

        @Override
        protected void flush0() {
            core.flush0();
        }

        @Override
        protected @Nullable Executor prepareToClose() {
            return core.prepareToClose();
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
