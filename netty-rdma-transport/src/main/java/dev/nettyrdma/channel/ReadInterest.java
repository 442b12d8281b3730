package dev.nettyrdma.channel;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/**
 * Tracks whether a channel's pipeline wants messages, following {@code read()} and auto-read as Netty's epoll channels
 * do. It belongs to the channel's loop, except for {@link #clear}.
 */
final class ReadInterest {
    private static final AtomicIntegerFieldUpdater<ReadInterest> REQUESTS =
            AtomicIntegerFieldUpdater.newUpdater(ReadInterest.class, "requests");

    /** Counts the calls of {@code read()}, so that a {@link #clear} from another thread can detect a later one. */
    private volatile int requests;

    /** Whether messages are to be delivered. This corresponds to epoll's {@code EPOLLIN} flag. */
    private boolean active;

    /** Whether a {@code read()} has not been answered with a message yet. */
    private boolean readPending;

    boolean isActive() {
        return active;
    }

    /** Records that the pipeline has called {@code read()}. */
    void request() {
        active = true;
        readPending = true;
        REQUESTS.lazySet(this, requests + 1);
    }

    /**
     * Marks the pending read as answered. Call this before firing the message, since a handler may call {@code read()}.
     */
    void onMessageRead() {
        readPending = false;
    }

    /** Ends a read loop. Reading goes on if a {@code read()} is pending, or if auto-read is on and was not cleared. */
    void onReadComplete(boolean autoRead) {
        active = readPending || (active && autoRead);
    }

    /** Stops reading, because auto-read has been turned off. Any thread may call this. */
    void clear(Channel channel) {
        if (!channel.isRegistered() || channel.eventLoop().inEventLoop()) {
            active = false;
            readPending = false;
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
