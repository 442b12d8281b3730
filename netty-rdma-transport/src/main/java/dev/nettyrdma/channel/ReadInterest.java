package dev.nettyrdma.channel;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** Whether a channel's pipeline wants messages: what epoll keeps as {@code EPOLLIN} and {@code readPending}. */
final class ReadInterest {
    private static final AtomicIntegerFieldUpdater<ReadInterest> REQUESTS =
            AtomicIntegerFieldUpdater.newUpdater(ReadInterest.class, "requests");

    private volatile int requests;
    private boolean active;
    private boolean pending;

    boolean isActive() {
        return active;
    }

    /** The pipeline has called {@code read()}. */
    void request() {
        active = true;
        pending = true;
        REQUESTS.lazySet(this, requests + 1);
    }

    /** A message is about to be fired. */
    void satisfy() {
        pending = false;
    }

    void endLoop(boolean autoRead) {
        active = pending || (active && autoRead);
    }

    /** Auto-read has been turned off, on any thread. */
    void clear(Channel channel) {
        if (!channel.isRegistered() || channel.eventLoop().inEventLoop()) {
            active = false;
            pending = false;
            return;
        }
        int before = requests;
        LoopTasks.later(channel.eventLoop(), () -> {
            // A read() that comes between this call and its task must not be lost.
            if (requests == before && !channel.config().isAutoRead()) {
                clear(channel);
            }
        });
    }
}
