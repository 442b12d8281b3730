package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs calls on a hidden channel's event loop in the order in which they were made, even if the caller moves to that
 * loop in between. Netty runs a call from the channel's own loop at once, so it would overtake the calls that the
 * caller queued while it was on another loop.
 */
final class CallOrder {
    private final Channel channel;

    /** How many calls wait in the loop's task queue. */
    private final AtomicInteger queued = new AtomicInteger();

    CallOrder(Channel channel) {
        this.channel = channel;
    }

    boolean hasQueued() {
        return queued.get() > 0;
    }

    /** Tells whether a call made now would run directly: this is the channel's loop, and no earlier call is queued. */
    private boolean runsAtOnce() {
        return channel.eventLoop().inEventLoop() && !hasQueued();
    }

    /**
     * Runs a call on the channel's loop, after all earlier ones. If that loop has terminated, the call runs on this
     * thread instead, so that it fails its own promise.
     */
    void run(Runnable call) {
        if (runsAtOnce()) {
            call.run();
            return;
        }
        queued.incrementAndGet();
        Runnable task = () -> {
            queued.decrementAndGet();
            call.run();
        };
        if (!LoopTasks.later(channel.eventLoop(), task)) {
            task.run();
        }
    }
}
