package dev.nettyrdma.channel;

import dev.nettyrdma.option.OptionTableConfig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoRegistration;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of one public channel. Netty needs a subclass of its {@code AbstractChannel}, and that subclass
 * forwards each template method to the method of the same name here, so that none of this becomes public API.
 *
 * <p>This base class has what the three channels share: registering with a loop, the pipeline's interest in reading,
 * and a close whose future waits until the channel's <em>resource</em>, its connection or port, has been released.
 * Unless a method says otherwise, it is called on the channel's loop.
 */
public abstract class ChannelCore implements RdmaIoHandle, OptionTableConfig.Observer {
    final Channel channel;
    final ReadInterest readInterest = new ReadInterest();

    /** Completes when the connection or the port has been released, which can be well after the channel has closed. */
    private final CompletableFuture<Void> released = new CompletableFuture<>();

    private volatile boolean open = true;
    private volatile @Nullable TransportIoHandler handler;
    private @Nullable IoRegistration registration;

    ChannelCore(Channel channel) {
        this.channel = channel;
    }

    /** Finishes a registration, now that the channel has its loop's handler. It must complete the promise, now or later. */
    abstract void onRegistered(TransportIoHandler handler, ChannelPromise promise);

    /** Tells whether the channel has a connection or a port, for whose release a close must wait. */
    abstract boolean holdsResource();

    /** Tells whether the channel has a hidden channel of Netty's on its loop. Any thread may call this. */
    boolean hasPlainSocket() {
        return false;
    }

    /** Closes whatever the channel holds, and runs the callback, on any thread, once its resource has been released. */
    abstract void release(Runnable onReleased);

    /** Tells whether the channel is open. Any thread may call this. */
    public final boolean isOpen() {
        return open;
    }

    /** Tells whether the channel can be registered with this loop. Any thread may call this. */
    public boolean isCompatible(EventLoop loop) {
        return loop instanceof IoEventLoop ioLoop && ioLoop.isCompatible(RdmaIoHandle.class);
    }

    public void doRegister(ChannelPromise promise) {
        registerWith(channel.eventLoop(), promise);
    }

    final void registerWith(EventLoop loop, ChannelPromise promise) {
        ((IoEventLoop) loop).register(this).addListener(registered -> {
            if (registered.isSuccess()) {
                registration = (IoRegistration) registered.getNow();
                TransportIoHandler attached = registration.attachment();
                handler = attached;
                onRegistered(attached, promise);
            } else {
                promise.setFailure(registered.cause());
            }
        });
    }

    public void doDeregister() {
        cancelRegistration();
    }

    private void cancelRegistration() {
        handler = null;
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    /** Returns the handler of the channel's loop, or null while it is not registered. Any thread may call this. */
    final @Nullable TransportIoHandler handlerIfRegistered() {
        return handler;
    }

    /** Returns the handler of the channel's loop, and throws if the channel is not registered. */
    final TransportIoHandler handler() {
        TransportIoHandler current = handler;
        if (current == null) {
            throw new IllegalStateException("the channel is not registered to an event loop");
        }
        return current;
    }

    @Override
    public void onAutoReadCleared() {
        readInterest.clear(channel);
    }

    @Override
    public final void close() {
        ChannelTasks.closeQuietly(channel);
    }

    /**
     * Closes the channel at once, but completes the promise only when its resource has been released. A caller who has
     * waited for it can then bind the port again, or exit without losing bytes.
     *
     * @param nettyClose Netty's own close, which leads to {@link #doClose} and fires the pipeline's events
     */
    public void close(ChannelPromise promise, Consumer<ChannelPromise> nettyClose) {
        if (!holdsResource() || promise.isVoid()) {
            nettyClose.accept(promise);
        } else if (promise.setUncancellable()) {
            nettyClose.accept(channel.unsafe().voidPromise());
            channel.closeFuture()
                    .addListener(closed -> released.whenComplete((done, failure) -> {
                        if (failure == null) {
                            promise.trySuccess();
                        } else {
                            promise.tryFailure(failure);
                        }
                    }));
        }
    }

    /** Reports that the resource has been released, as the callback of {@link #release} does, but fails the close. */
    final void failClose(IOException cause) {
        released.completeExceptionally(cause);
    }

    /** Makes {@link #isOpen} false ahead of {@link #doClose}, for a close that must first wait for sends in flight. */
    final void markClosed() {
        open = false;
    }

    /**
     * Marks the channel closed and starts to release its resource. For a channel that is not registered, Netty can call
     * this from any thread.
     */
    public final void doClose() {
        open = false;
        if (!channel.isRegistered()) {
            cancelRegistration(); // Netty does not deregister a channel that is closed in the middle of registering.
        }
        release(() -> released.complete(null));
    }
}
