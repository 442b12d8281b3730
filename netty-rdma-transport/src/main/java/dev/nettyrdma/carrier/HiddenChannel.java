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
 * A Netty channel that the application never sees, and through which one that it does see sends and receives. The two may
 * be on different loops, so this has the means to cross: calls go to the hidden channel in order, and its changes and its
 * failure come back to the owner's loop.
 */
final class HiddenChannel {
    final CarrierOwner owner;
    final SocketChannel channel;
    final CallOrder calls;

    private final AtomicBoolean notificationQueued = new AtomicBoolean();
    private volatile @Nullable IOException failure;

    /** The hidden channel reads only when asked, and leaves every decision to close to its owner. */
    HiddenChannel(CarrierOwner owner, SocketChannel channel) {
        this.owner = owner;
        this.channel = channel;
        calls = new CallOrder(channel);
        channel.config().setAllowHalfClosure(true).setAutoRead(false).setAutoClose(false);
    }

    /** Has the owner called on a later turn of its loop. Any thread may call this, and calls that overlap count as one. */
    void notifyLater() {
        if (!notificationQueued.getAndSet(true) && !LoopTasks.later(owner.eventLoop(), this::runNotification)) {
            notificationQueued.set(false);
        }
    }

    private void runNotification() {
        notificationQueued.set(false);
        notifyNowOrLater(); // The owner may have moved to another loop since this task was queued.
    }

    /** Calls the owner at once if this is its loop, and otherwise has it called there. */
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

    /** Records why the connection broke, unless a reason is known already, and tells the owner. */
    void fail(Throwable cause) {
        if (failure == null) {
            failure = asIoException(cause);
        }
        notifyLater();
    }

    /** Reports that the hidden channel has closed. Unless the owner asked for that, its loop must have ended. */
    void onClosed() {
        fail(new SocketException("Connection closed with the event loop that it was made on"));
    }

    /** Returns a promise whose listeners run even if the hidden channel's loop has ended. */
    ChannelPromise newPromise() {
        return new DefaultChannelPromise(channel, ImmediateEventExecutor.INSTANCE);
    }

    static IOException asIoException(Throwable cause) {
        return cause instanceof IOException exception ? exception : new IOException(cause);
    }
}
