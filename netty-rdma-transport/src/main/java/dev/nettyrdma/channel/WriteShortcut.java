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
 * A fast path that copies a small write straight into the carrier's open frame, bypassing Netty's outbound buffer. In a
 * run of small flushed writes, passing each through that buffer would be a third of the cost. The
 * {@link ForwardingUnsafe} calls it, and it belongs to the channel's loop.
 *
 * <p>The shortcut is enabled by a flush that leaves a frame open and the outbound buffer empty. The next write is then
 * held here until its own flush. If anything else happens first, such as a second write or a close, the held write is
 * <em>spilled</em> into the outbound buffer and takes the normal path. A write that is never flushed is spilled too:
 * the open frame is sent when the turn ends, and the channel spills when it is notified of that.
 */
final class WriteShortcut {
    private static final long DISABLED = -1;

    /** An upper bound on what Netty adds to the pending bytes for each entry of the outbound buffer. */
    private static final int ENTRY_OVERHEAD_BYTES = 256;

    /** What the shortcut needs of its channel's output. */
    interface Target {
        /** Tells whether a frame is open, which small writes can join. */
        boolean isMerging();

        /** Copies a whole buffer into that frame, or returns false. The outbound buffer must be empty. */
        boolean merge(ByteBuf buffer);
    }

    private final Channel channel;
    private final NettyUnsafe netty;
    private final Target target;

    /**
     * The largest write that may take the shortcut, which is one that could not have made the channel unwritable. It is
     * {@link #DISABLED} unless the outbound buffer is empty.
     */
    private long maxBytes = DISABLED;

    /**
     * The messages that are about to enter the outbound buffer, each followed by its promise. Adding one there can run
     * a handler that writes again, and this queue keeps those writes in order.
     */
    private final ArrayDeque<Object> spillQueue = new ArrayDeque<>(4);

    /** The write that waits for its flush, if there is one. */
    private @Nullable ByteBuf held;

    private @Nullable ChannelPromise heldPromise;

    /**
     * Whether a message has entered the outbound buffer since the last flush began. The shortcut must not overtake it.
     */
    private boolean hasUnflushed;

    private boolean completing;

    WriteShortcut(Channel channel, NettyUnsafe netty, Target target) {
        this.netty = netty;
        this.target = target;
        this.channel = channel;
    }

    void write(Object message, ChannelPromise promise) {
        if (held == null
                && !completing
                && message instanceof ByteBuf buffer
                && buffer.readableBytes() <= maxBytes
                && buffer.isDirect()
                && !(promise instanceof ChannelProgressivePromise)) {
            held = buffer;
            heldPromise = promise;
        } else {
            disableShortcut();
            queueForSpill(message, promise);
            spillToOutboundBuffer();
        }
    }

    void flush() {
        ByteBuf buffer = held;
        if (buffer != null && requireNonNull(heldPromise).setUncancellable() && merge(buffer)) {
            complete(clearHeld());
            return;
        }
        spillToOutboundBuffer();
        hasUnflushed = false;
        netty.flush();
        maxBytes = target.isMerging() && !hasUnflushed ? computeMaxBytes() : DISABLED;
    }

    /**
     * Returns the value for {@link #maxBytes}. A custom size estimator disables the shortcut, because the effect of a
     * write on the writability is then unknown.
     */
    private long computeMaxBytes() {
        ChannelOutboundBuffer outbound = netty.outboundBuffer();
        boolean open = outbound != null
                && outbound.isEmpty()
                && channel.config().getMessageSizeEstimator() == DefaultMessageSizeEstimator.DEFAULT;
        return open ? outbound.bytesBeforeUnwritable() - ENTRY_OVERHEAD_BYTES : DISABLED;
    }

    private boolean merge(ByteBuf buffer) {
        try {
            if (!target.merge(buffer)) {
                return false;
            }
        } catch (RuntimeException e) {
            // The buffer was released too early. The normal path reports that through the promise.
            return false;
        }
        ReferenceCountUtil.safeRelease(buffer);
        return true;
    }

    /** Completes the promise of a merged write, and then writes whatever its listeners have flushed. */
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

    /**
     * Tells whether the listeners of a merged write are running. As in Netty's own flush, what they flush is written
     * only after they have returned.
     */
    boolean isCompleting() {
        return completing;
    }

    /** Moves a held write into the outbound buffer, and disables the shortcut until a flush enables it again. */
    void spillToOutboundBuffer() {
        // Adding a message can fire channelWritabilityChanged. A handler can then flush, which enables the shortcut,
        // and write, so it is disabled again after each message.
        for (disableShortcut(); !spillQueue.isEmpty(); disableShortcut()) {
            hasUnflushed = true;
            netty.write(spillQueue.remove(), (ChannelPromise) spillQueue.remove());
        }
    }

    private void disableShortcut() {
        maxBytes = DISABLED;
        ByteBuf buffer = held;
        if (buffer != null) {
            queueForSpill(buffer, clearHeld());
        }
    }

    private void queueForSpill(Object message, ChannelPromise promise) {
        spillQueue.add(message);
        spillQueue.add(promise);
    }

    private ChannelPromise clearHeld() {
        ChannelPromise promise = requireNonNull(heldPromise);
        held = null;
        heldPromise = null;
        return promise;
    }

    /**
     * Returns Netty's outbound buffer. On the channel's loop, a held write is spilled first so that the caller sees it.
     * Other threads call this too, since {@code Channel.isWritable} does, and they must leave the held write alone.
     */
    @Nullable
    ChannelOutboundBuffer outboundBuffer() {
        if (held != null && channel.eventLoop().inEventLoop()) {
            spillToOutboundBuffer();
        }
        return netty.outboundBuffer();
    }
}
