package dev.nettyrdma.carrier;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelProgressiveFuture;
import io.netty.channel.ChannelProgressiveFutureListener;
import io.netty.channel.DefaultChannelProgressivePromise;
import io.netty.util.ReferenceCounted;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.util.ArrayDeque;

/**
 * Hands a socket what was written to its owner before the connect ended, when the provider was not yet known. Netty does
 * not give a message's promise back, so each message also stays in the owner's outbound buffer until the socket has
 * written it.
 */
final class EarlyWrites implements ChannelProgressiveFutureListener {
    private static final int USER_WRITABILITY_FLAGS = 31;

    private final ChannelOutboundBuffer early;

    /** The messages that the socket has yet to write. The cancelled ones are in {@link #early} alone. */
    private final ArrayDeque<Object> unwritten = new ArrayDeque<>();

    private EarlyWrites(ChannelOutboundBuffer early) {
        this.early = early;
    }

    /** Does the work of {@link SocketCarrier#start} for the outbound buffer, and returns the same. */
    static long handOver(ChannelOutboundBuffer early, Channel socket, SocketWrites writes) {
        ChannelOutboundBuffer outbound = requireNonNull(socket.unsafe().outboundBuffer());
        for (int flag = 1; flag <= USER_WRITABILITY_FLAGS && !early.isWritable(); flag++) {
            outbound.setUserDefinedWritability(flag, early.getUserDefinedWritability(flag));
        }
        if (!early.isWritable()) {
            early.setUserDefinedWritability(1, false); // Keeps it from reporting a change of its own as it empties.
        }
        if (!early.isEmpty()) {
            new EarlyWrites(early).writeTo(socket, writes);
        }
        return early.totalPendingWriteBytes() - outbound.totalPendingWriteBytes();
    }

    private void writeTo(Channel socket, SocketWrites writes) {
        try {
            early.forEachFlushedMessage(unwritten::add);
        } catch (Exception e) {
            throw new AssertionError("adding to a queue does not fail", e);
        }
        for (Object message : unwritten.toArray()) {
            // A message that was released too early fails when the socket writes it.
            if (message instanceof ReferenceCounted counted && counted.refCnt() > 0) {
                counted.retain();
            }
            writes.write(
                    message,
                    new DefaultChannelProgressivePromise(socket, ImmediateEventExecutor.INSTANCE).addListener(this));
        }
    }

    @Override
    public void operationProgressed(ChannelProgressiveFuture write, long progress, long total) {
        if (advanceTo(unwritten.element())) {
            early.progress(progress - early.currentProgress());
        }
    }

    @Override
    public void operationComplete(ChannelProgressiveFuture write) {
        advanceTo(unwritten.remove());
        // After the last message, this also removes what the cancelled ones have displaced.
        boolean removed;
        do {
            removed = write.isSuccess() ? early.remove() : early.remove(write.cause());
        } while (removed && unwritten.isEmpty());
    }

    /** Drops the cancelled writes ahead of a message, and tells whether that is still in the owner's buffer. */
    @SuppressWarnings("ReferenceEquality")
    private boolean advanceTo(Object message) {
        while (!early.isEmpty() && early.current() != message) {
            early.remove();
        }
        return !early.isEmpty();
    }
}
