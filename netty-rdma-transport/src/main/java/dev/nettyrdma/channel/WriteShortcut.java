package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelProgressivePromise;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultMessageSizeEstimator;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Takes a write and its flush straight into a frame that is about to leave. In a run of small ones, passing each through
 * Netty's outbound buffer would be a third of the cost.
 *
 * <p>The write is held here until its flush. Whatever else comes first puts it into the outbound buffer after all, and
 * something always does: the open frame leaves when the turn ends, and the channel is told when it has.
 */
final class WriteShortcut extends ForwardingUnsafe {
    private static final long CLOSED = -1;

    /** More than Netty counts for an entry of the outbound buffer. */
    private static final int ENTRY_BYTES = 256;

    /** What the shortcut needs of its channel's output. */
    interface Target {
        /** Tells whether a frame is open, which small writes can join. */
        boolean isMerging();

        /** Copies a whole buffer into that frame, or returns false. The outbound buffer must be empty. */
        boolean merge(ByteBuf buffer);
    }

    private final Channel channel;
    private final Target target;

    /** The largest write that would not change the writability. It is open only while the outbound buffer holds nothing. */
    private long limit = CLOSED;

    /** Messages on their way to the outbound buffer, each followed by its promise. */
    private final ArrayDeque<Object> passing = new ArrayDeque<>(4);

    private @Nullable ByteBuf held;
    private @Nullable ChannelPromise heldPromise;
    private boolean hasUnflushed;
    private boolean completing;

    WriteShortcut(Channel channel, NettyUnsafe netty, Target target) {
        super(netty);
        this.target = target;
        this.channel = channel;
    }

    @Override
    public void write(Object message, ChannelPromise promise) {
        if (held == null
                && !completing
                && message instanceof ByteBuf buffer
                && buffer.readableBytes() <= limit
                && buffer.isDirect()
                && !(promise instanceof ChannelProgressivePromise)) {
            held = buffer;
            heldPromise = promise;
        } else {
            closeShortcut();
            pass(message, promise);
            spillToOutboundBuffer();
        }
    }

    @Override
    public void flush() {
        ByteBuf buffer = held;
        if (buffer != null && requireNonNull(heldPromise).setUncancellable() && merge(buffer)) {
            complete(letGo());
            return;
        }
        spillToOutboundBuffer();
        hasUnflushed = false;
        netty.flush();
        limit = target.isMerging() && !hasUnflushed ? findLimit() : CLOSED;
    }

    private long findLimit() {
        ChannelOutboundBuffer outbound = netty.outboundBuffer();
        boolean open = outbound != null
                && outbound.isEmpty()
                && channel.config().getMessageSizeEstimator() == DefaultMessageSizeEstimator.DEFAULT;
        return open ? outbound.bytesBeforeUnwritable() - ENTRY_BYTES : CLOSED;
    }

    private boolean merge(ByteBuf buffer) {
        try {
            if (!target.merge(buffer)) {
                return false;
            }
        } catch (RuntimeException e) {
            return false; // A buffer that was released too early. The usual way reports that.
        }
        ReferenceCountUtil.safeRelease(buffer);
        return true;
    }

    private void complete(ChannelPromise promise) {
        completing = true;
        try {
            promise.trySuccess();
        } finally {
            completing = false;
        }
        ChannelOutboundBuffer outbound = netty.outboundBuffer();
        if (outbound != null && !outbound.isEmpty()) {
            netty.writeFlushed();
        }
    }

    /** Tells whether a write's listener is running. As in Netty, what it flushes waits until it has returned. */
    boolean isCompleting() {
        return completing;
    }

    /** Puts a held write into the outbound buffer, where the next go too. */
    void spillToOutboundBuffer() {
        // Queueing can tell a handler of the writability, and that can flush and write.
        for (closeShortcut(); !passing.isEmpty(); closeShortcut()) {
            hasUnflushed = true;
            netty.write(passing.remove(), (ChannelPromise) passing.remove());
        }
    }

    private void closeShortcut() {
        limit = CLOSED;
        ByteBuf buffer = held;
        if (buffer != null) {
            pass(buffer, letGo());
        }
    }

    private void pass(Object message, ChannelPromise promise) {
        passing.add(message);
        passing.add(promise);
    }

    private ChannelPromise letGo() {
        ChannelPromise promise = requireNonNull(heldPromise);
        held = null;
        heldPromise = null;
        return promise;
    }

    /** Any thread may ask, since this is how a channel tells whether it is writable. */
    @Override
    public @Nullable ChannelOutboundBuffer outboundBuffer() {
        if (held != null && channel.eventLoop().inEventLoop()) {
            spillToOutboundBuffer();
        }
        return netty.outboundBuffer();
    }
}
