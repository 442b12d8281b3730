package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps the calls on a channel in order while their caller moves between loops. Netty would run one from the channel's own
 * loop at once, ahead of those that are queued there.
 */
final class CallOrder {
    private final Channel channel;
    private final AtomicInteger queued = new AtomicInteger();

    CallOrder(Channel channel) {
        this.channel = channel;
    }

    boolean runsAtOnce() {
        return channel.eventLoop().inEventLoop() && queued.get() == 0;
    }

    /** If the channel's loop has ended, the call runs here and fails its own promise. */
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
