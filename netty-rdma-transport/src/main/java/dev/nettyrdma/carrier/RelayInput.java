package dev.nettyrdma.carrier;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.util.ReferenceCountUtil;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Collects what a {@link HiddenChannel} reads, as the only handler of its pipeline. The handler methods run on the hidden
 * channel's loop and the {@link CarrierInput} methods on the owner's, so all that they share is thread-safe.
 */
final class RelayInput extends ChannelInboundHandlerAdapter implements CarrierInput {
    private final HiddenChannel hidden;

    /** The buffers and user events that the owner has yet to read, in order. Whatever is not a buffer is an event. */
    private final Queue<Object> input = new ConcurrentLinkedQueue<>();

    /**
     * Set from a {@code read()} of the hidden channel until its {@code channelReadComplete}, to avoid repeated calls.
     */
    private final AtomicBoolean readRequested = new AtomicBoolean();

    private volatile boolean ended;
    private volatile boolean discarding;

    RelayInput(HiddenChannel hidden) {
        this.hidden = hidden;
    }

    @Override
    public boolean hasInput() {
        return !discarding && !input.isEmpty();
    }

    @Override
    public @Nullable Object readEvent() {
        Object oldest = input.peek();
        return oldest == null || oldest instanceof ByteBuf ? null : input.poll();
    }

    @Override
    public @Nullable ByteBuf read() {
        return input.peek() instanceof ByteBuf ? (ByteBuf) input.poll() : null;
    }

    @Override
    public void readInto(ByteBuf target) {
        while (target.isWritable() && input.peek() instanceof ByteBuf oldest) {
            target.writeBytes(oldest, Math.min(oldest.readableBytes(), target.writableBytes()));
            if (!oldest.isReadable()) {
                input.remove();
                oldest.release();
            }
        }
    }

    @Override
    public void requestMore() {
        if (input.isEmpty() && hidden.owner.isReading() && !readRequested.getAndSet(true)) {
            try {
                hidden.channel.read();
            } catch (RejectedExecutionException e) {
                // The hidden channel's loop has ended. It closed the channel, which reports the failure.
            }
        }
    }

    /** Discards all input but lets the hidden channel keep reading, so that flow control does not block the peer. */
    @Override
    public void shutdown() {
        discard();
        if (!hidden.channel.eventLoop().isShuttingDown()) {
            hidden.channel.config().setAutoRead(true);
        }
    }

    /** Releases the queued input, and whatever arrives later. Either loop may call this. */
    void discard() {
        discarding = true;
        for (Object message = input.poll(); message != null; message = input.poll()) {
            ReferenceCountUtil.release(message);
        }
    }

    @Override
    public boolean hasEnded() {
        return ended;
    }

    /**
     * Starts watching for the close of the hidden channel. This uses the close future because Netty fires
     * {@code channelInactive} from a task, which a loop that is shutting down may reject.
     */
    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        ctx.channel().closeFuture().addListener(closed -> hidden.onClosed());
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        input.add(message);
        if (discarding) {
            discard();
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext ctx) {
        readRequested.set(false);
        hidden.notifyNowOrLater();
    }

    /**
     * Queues the twin's user events, such as the notice of a one-sided write, in order with its bytes. Half-close events
     * are not relayed, because the owner fires its own.
     */
    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof ChannelInputShutdownReadComplete) {
            ended = true;
            hidden.notifyLater();
        } else if (!(event instanceof ChannelInputShutdownEvent || event instanceof ChannelOutputShutdownEvent)) {
            channelRead(ctx, event);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        hidden.fail(cause);
    }
}
