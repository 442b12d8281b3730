package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;

/** Sends messages in one direction, each flushed by itself, for as long as the channel is writable. */
final class StreamDriver extends ConnectionDriver implements Runnable {
    private static final int MESSAGES_PER_TASK = 64;
    private static final int BYTES_PER_TASK = 256 << 10;

    /** The sizes of an HTTP/2 frame's header and of its default payload. */
    private static final int HEADER_BYTES = 9;

    private static final int PIECE_BYTES = 16 << 10;

    private final boolean composite;
    private final int batch;
    private boolean scheduled;

    StreamDriver(Workload workload, Channel channel, ByteBuf content) {
        super(workload, channel, content);
        composite = workload.kind() == Workload.Kind.COMPOSITE;
        batch = Math.max(1, Math.min(MESSAGES_PER_TASK, BYTES_PER_TASK / size));
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        schedule();
    }

    /** Sends one batch and schedules the next, so that the event loop can do its other work in between. */
    @Override
    public void run() {
        scheduled = false;
        if (hasEndedOutput() || !channel.isWritable()) {
            return;
        }
        if (isOver(System.nanoTime())) {
            endOutput();
            return;
        }
        for (int i = 0; i < batch && channel.isWritable(); i++) {
            send(composite ? inPieces() : filled(size));
        }
        schedule();
    }

    private ByteBuf inPieces() {
        int pieces = size / PIECE_BYTES;
        CompositeByteBuf message = channel.alloc().compositeDirectBuffer(2 * pieces);
        for (int i = 0; i < pieces; i++) {
            message.addComponent(true, filled(HEADER_BYTES)).addComponent(true, filled(PIECE_BYTES));
        }
        return message;
    }

    private void schedule() {
        if (channel.isWritable() && !scheduled) {
            scheduled = true;
            channel.eventLoop().execute(this);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
        schedule();
    }
}
