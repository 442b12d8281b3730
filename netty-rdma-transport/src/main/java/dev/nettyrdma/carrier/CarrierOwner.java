package dev.nettyrdma.carrier;

import dev.nettyrdma.option.RdmaChannelConfig;
import io.netty.channel.EventLoop;

/** What a {@link Carrier} needs of the channel that it serves. */
public interface CarrierOwner {
    /** Returns the loop that the channel is on now. That changes if it is registered anew. */
    EventLoop eventLoop();

    RdmaChannelConfig config();

    /** Tells whether the pipeline wants input now. */
    boolean isReading();

    /** Looks at the carrier again, since it may have new input, room for output, or a failure. This calls the pipeline. */
    void onCarrierChange();
}
