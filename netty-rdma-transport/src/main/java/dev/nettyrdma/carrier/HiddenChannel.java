package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.SocketException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Links a relay's owner to its twin, the Netty channel that does its I/O and that the application never sees. The two can be on
 * different event loops, so this class handles the hand-over between the threads: calls go to the hidden channel in
 * order through {@link #calls}, and notifications and the failure come back to the owner's loop.
 */
final class HiddenChannel {
    final CarrierOwner owner;
    final SocketChannel channel;
    final CallOrder calls;

    private final AtomicBoolean notificationQueued = new AtomicBoolean();
    private volatile @Nullable IOException failure;

    /** Configures the channel to read only on request and never to close itself, since the owner decides both. */
    HiddenChannel(CarrierOwner owner, SocketChannel channel) {
        this.owner = owner;
        this.channel = channel;
        calls = new CallOrder(channel);
        channel.config().setAllowHalfClosure(true).setAutoRead(false).setAutoClose(false);
    }

    /** Queues a task that notifies the owner on its loop, unless one is queued already. Any thread may call this. */
    void notifyLater() {
        if (!notificationQueued.getAndSet(true) && !LoopTasks.later(owner.eventLoop(), this::runNotification)) {
            notificationQueued.set(false);
        }
    }

    private void runNotification() {
        notificationQueued.set(false);
        notifyNowOrLater(); // The owner may have moved to another loop since this task was queued.
    }

    /** Notifies the owner directly if this thread is its loop, and otherwise through a task on that loop. */
    void notifyNowOrLater() {
        if (owner.eventLoop().inEventLoop()) {
            owner.onCarrierChange();
        } else {
            notifyLater();
        }
    }

    @Nullable
    IOException failure() {
        return failure;
    }

    /** Records why the connection broke, unless a reason is known already, and notifies the owner. */
    void fail(Throwable cause) {
        if (failure == null) {
            failure = asIoException(cause);
        }
        notifyLater();
    }

    /**
     * Records the close of the hidden channel as a failure. An owner that asked for the close no longer looks at the
     * failure, and the usual other cause is that the hidden channel's loop has shut down.
     */
    void onClosed() {
        fail(closedWithFirstLoop());
    }

    static IOException closedWithFirstLoop() {
        return new SocketException("Connection closed with the event loop that it was made on");
    }

    /**
     * Returns a promise whose listeners run on the completing thread, and so even if the channel's loop has terminated.
     */
    ChannelPromise newPromise() {
        return new DefaultChannelPromise(channel, ImmediateEventExecutor.INSTANCE);
    }

    static IOException asIoException(Throwable cause) {
        return cause instanceof IOException exception ? exception : new IOException(cause);
    }
}
