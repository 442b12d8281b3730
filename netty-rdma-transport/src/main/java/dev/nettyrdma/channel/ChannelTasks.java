package dev.nettyrdma.channel;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.util.function.Consumer;

/** Runs work on whichever loop a channel is on, for the calls that any thread may make. */
final class ChannelTasks {
    private ChannelTasks() {}

    /**
     * Runs the task on a channel's loop, directly if this thread is that loop. If the channel moves while the task is
     * queued, the task is passed on to the new loop.
     *
     * @param ifLoopEnded runs on the calling thread instead, if the loop no longer accepts tasks
     */
    static void onOwnLoop(Channel channel, Runnable task, Runnable ifLoopEnded) {
        EventLoop loop = channel.eventLoop();
        if (loop.inEventLoop()) {
            task.run();
        } else if (!LoopTasks.later(loop, () -> onOwnLoop(channel, task, ifLoopEnded))) {
            ifLoopEnded.run();
        }
    }

    /** Runs the task on a channel's loop if the channel is active, and otherwise fails as a socket would. */
    static void whenActive(Channel channel, Runnable task, Consumer<Throwable> onFailure) {
        Runnable attempt = () -> {
            if (channel.isActive()) {
                task.run();
            } else {
                onFailure.accept(notConnected(channel));
            }
        };
        onOwnLoop(channel, attempt, () -> onFailure.accept(new ClosedChannelException()));
    }

    /** Closes a channel from its own loop, without going through its pipeline's outbound handlers. */
    static void closeQuietly(Channel channel) {
        channel.unsafe().close(channel.unsafe().voidPromise());
    }

    /** Returns the exception that a socket throws for an operation that needs a connection and has none. */
    static Exception notConnected(Channel channel) {
        return channel.isOpen() ? new NotYetConnectedException() : new ClosedChannelException();
    }
}
