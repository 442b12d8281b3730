package dev.nettyrdma;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.util.function.Consumer;

/** Hands work to a loop that may have ended. It has then closed its channels. */
final class Loops {
    private Loops() {}

    /** Runs the task on a channel's loop, and follows the channel if it moves meanwhile. */
    static void withChannel(Channel channel, Runnable task, Runnable ifLoopEnded) {
        EventLoop loop = channel.eventLoop();
        if (loop.inEventLoop()) {
            task.run();
        } else if (!LoopTasks.later(loop, () -> withChannel(channel, task, ifLoopEnded))) {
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
        withChannel(channel, attempt, () -> onFailure.accept(new ClosedChannelException()));
    }

    static Exception notConnected(Channel channel) {
        return channel.isOpen() ? new NotYetConnectedException() : new ClosedChannelException();
    }
}
