package dev.nettyrdma.channel;

import io.netty.channel.Channel;
import io.netty.channel.DefaultChannelPipeline;
import java.util.function.LongSupplier;

/**
 * The pipeline of an {@code RdmaChannel}, which lets the channel change outbound buffers when it connects over a plain
 * socket. Writes that wait in the loop's task queue or in a handler are added to the pending bytes of the buffer that
 * the channel has then, and are later taken from the one that it has by then. So their sum has to move too.
 */
public final class PendingBytesPipeline extends DefaultChannelPipeline {
    public PendingBytesPipeline(Channel channel) {
        super(channel);
    }

    /**
     * Changes buffers, before the channel is active, while no other thread can add to either.
     *
     * @param change makes the change, and returns the pending bytes that the new buffer lacks
     */
    synchronized void changeOutboundBuffer(LongSupplier change) {
        super.incrementPendingOutboundBytes(change.getAsLong());
    }

    @Override
    protected void incrementPendingOutboundBytes(long size) {
        if (channel().isActive()) {
            super.incrementPendingOutboundBytes(size);
        } else {
            synchronized (this) {
                super.incrementPendingOutboundBytes(size);
            }
        }
    }
}
