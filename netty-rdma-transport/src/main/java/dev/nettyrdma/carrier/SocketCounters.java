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

/** Counts a plain socket's bytes and its close, as a stream counts its own. The kernel copies every byte. */
final class SocketCounters extends ChannelDuplexHandler {
    private final SocketChannelConfig config;
    private final Counters counters;
    private boolean broken;

    SocketCounters(SocketChannelConfig config, Counters counters) {
        this.config = config;
        this.counters = counters;
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        counters.addConnections(SocketCarrier.PROVIDER.name(), 1);
        ctx.channel().closeFuture().addListener(closed -> onClosed());
        ctx.fireChannelActive();
    }

    private void onClosed() {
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
        ctx.write(message, promise.addListener(written -> broken |= isBreak(written.cause())));
    }

    /** A write that fails ends the socket's output, with the reason as the cause. */
    private static boolean isBreak(@Nullable Throwable failure) {
        return failure instanceof ChannelOutputShutdownException && failure.getCause() != null;
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        broken = true;
        ctx.fireExceptionCaught(cause);
    }
}
