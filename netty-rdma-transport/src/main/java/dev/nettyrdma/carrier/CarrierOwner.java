package dev.nettyrdma.carrier;

import dev.nettyrdma.option.RdmaChannelConfig;
import io.netty.channel.EventLoop;

/** What a {@link Carrier} needs of the channel that it serves. */
public interface CarrierOwner {
    /** Returns the channel's current loop, which changes if the channel is registered with another. */
    EventLoop eventLoop();

    RdmaChannelConfig config();

    /** Tells whether the pipeline wants input now. */
    boolean isReading();

    /** Tells whether the channel has flushed bytes that the carrier has not taken. */
    boolean hasUntakenWrites();

    /** Offers the carrier those bytes, but completes no promise, so that this is safe inside a handler. */
    void offerWrites();

    /**
     * Reports that the carrier may have new input, room for output, or a failure. It is called on the channel's loop,
     * and can run the pipeline's handlers.
     */
    void onCarrierChange();
}
