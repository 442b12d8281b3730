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
 * A fast path that copies a small write straight into a frame, bypassing Netty's outbound buffer. Passing through that
 * buffer would be a third of the cost of a reply, or of each in a run of small flushed writes. The
 * {@link ForwardingUnsafe} calls this, and it belongs to the channel's loop.
 *
 * <p>A write that finds the outbound buffer empty is held here until its own flush. If anything else happens first, such
 * as a second write or a close, the held write is <em>spilled</em> into the outbound buffer and takes the normal path.
 * One that is never flushed is spilled by the loop's next turn.
 */
final class WriteShortcut {
    private static final long UNKNOWN = -1;

    /** An upper bound on what Netty adds to the pending bytes for each entry of the outbound buffer. */
    private static final int ENTRY_OVERHEAD_BYTES = 256;

    /** What the shortcut needs of its channel's output. */
    interface Target {
        /** Tells whether {@link #writeWhole} might succeed, and no write is under way or refused. */
        boolean takesWholeBuffers();

        /** Makes sure that {@link #spillToOutboundBuffer} is called in this turn of the loop or the next. */
        void ensureSpill();

        /** Copies a whole buffer into a frame, or returns false. The outbound buffer must be empty. */
        boolean writeWhole(ByteBuf buffer);
    }

    private final Channel channel;
    private final NettyUnsafe netty;
    private final Target target;

    /** The largest write that may be held. It is worked out for the first one, and holds until the next spill. */
    private long maxBytes = UNKNOWN;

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
        if (message instanceof ByteBuf buffer && !(promise instanceof ChannelProgressivePromise) && mayHold(buffer)) {
            held = buffer;
            heldPromise = promise;
        } else {
            queueHeld();
            queueForSpill(message, promise);
            spillToOutboundBuffer();
        }
    }

    private boolean mayHold(ByteBuf buffer) {
        if (held != null || completing) {
            return false;
        }
        if (maxBytes == UNKNOWN) {
            findMaxBytes();
        }
        return buffer.readableBytes() <= maxBytes && buffer.isDirect();
    }

    /**
     * Allows writes that would overtake none, and could not have made the channel unwritable. With a custom size
     * estimator that is unknown.
     */
    private void findMaxBytes() {
        ChannelOutboundBuffer outbound = netty.outboundBuffer();
        if (!hasUnflushed
                && spillQueue.isEmpty()
                && outbound != null
                && outbound.isEmpty()
                && target.takesWholeBuffers()
                && channel.config().getMessageSizeEstimator() == DefaultMessageSizeEstimator.DEFAULT) {
            maxBytes = outbound.bytesBeforeUnwritable() - ENTRY_OVERHEAD_BYTES;
            target.ensureSpill();
        }
    }

    void flush() {
        ByteBuf buffer = held;
        if (buffer != null && requireNonNull(heldPromise).setUncancellable() && writeWhole(buffer)) {
            complete(clearHeld());
            return;
        }
        spillToOutboundBuffer();
        hasUnflushed = false;
        netty.flush();
    }

    private boolean writeWhole(ByteBuf buffer) {
        try {
            if (!target.writeWhole(buffer)) {
                return false;
            }
        } catch (RuntimeException e) {
            // The buffer was released too early. The normal path reports that through the promise.
            return false;
        }
        ReferenceCountUtil.safeRelease(buffer);
        return true;
    }

    /** Completes the promise of a bypassing write, and then writes whatever its listeners have flushed. */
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
     * Tells whether the listeners of a bypassing write are running. As in Netty's own flush, what they flush is written
     * only after they have returned.
     */
    boolean isCompleting() {
        return completing;
    }

    /** Moves a held write into the outbound buffer. */
    void spillToOutboundBuffer() {
        // Adding a message can fire channelWritabilityChanged. A handler can then flush, and write one that is held.
        for (queueHeld(); !spillQueue.isEmpty(); queueHeld()) {
            hasUnflushed = true;
            netty.write(spillQueue.remove(), (ChannelPromise) spillQueue.remove());
        }
    }

    private void queueHeld() {
        maxBytes = UNKNOWN;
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
