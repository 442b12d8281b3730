package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Counters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelOutputShutdownException;
import io.netty.channel.socket.SocketChannelConfig;
import org.jspecify.annotations.Nullable;

/**
 * Updates the transport's counters for a plain socket, as a libfabric stream does for itself: bytes, connections and
 * how each closed. All bytes count as copied, because the kernel copies them. It runs on the socket's loop.
 */
final class SocketCounters extends ChannelDuplexHandler {
    private final SocketChannelConfig config;

    /** The counters of the socket's loop or, while it is between loops, a stand-in that belongs to no loop. */
    private Counters counters;

    private boolean betweenLoops;
    private boolean broken;
    private boolean closed;

    SocketCounters(SocketChannelConfig config, Counters counters) {
        this.config = config;
        this.counters = counters;
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        counters.addConnections(SocketCarrier.PROVIDER.name(), 1);
        ctx.channel().closeFuture().addListener(future -> onClosed());
        ctx.fireChannelActive();
    }

    /** Stops counting in the loop's counters, which no other thread may add to. */
    void leaveLoop() {
        if (!betweenLoops) {
            betweenLoops = true;
            moveTo(new Counters());
        }
    }

    void joinLoop(Counters next) {
        if (betweenLoops) {
            betweenLoops = false;
            next.add(Counter.BYTES_SENT_COPIED, counters.get(Counter.BYTES_SENT_COPIED));
            moveTo(next);
        }
    }

    private void moveTo(Counters next) {
        long open = closed ? 0 : 1;
        counters.addConnections(SocketCarrier.PROVIDER.name(), -open);
        next.addConnections(SocketCarrier.PROVIDER.name(), open);
        counters = next;
    }

    private void onClosed() {
        closed = true;
        boolean aborted = config.getSoLinger() == 0;
        counters.increment(broken ? Counter.CLOSES_RESET : aborted ? Counter.CLOSES_ABORTED : Counter.CLOSES_CLEAN);
        counters.addConnections(SocketCarrier.PROVIDER.name(), -1);
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        counters.add(Counter.BYTES_RECEIVED_COPIED, ((ByteBuf) message).readableBytes());
        ctx.fireChannelRead(message);
    }

    @Override
    public void write(ChannelHandlerContext ctx, Object message, ChannelPromise promise) {
        counters.add(Counter.BYTES_SENT_COPIED, ((ByteBuf) message).readableBytes());
        ctx.write(message, promise.addListener(written -> broken |= isConnectionError(written.cause())));
    }

    /**
     * Tells whether a write failed because of an I/O error. Netty then shuts the output down and gives the error as the
     * cause, whereas a deliberate shutdown has no cause.
     */
    private static boolean isConnectionError(@Nullable Throwable failure) {
        return failure instanceof ChannelOutputShutdownException && failure.getCause() != null;
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        broken = true;
        ctx.fireExceptionCaught(cause);
    }
}
