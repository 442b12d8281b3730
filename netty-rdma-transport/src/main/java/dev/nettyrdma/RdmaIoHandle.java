package dev.nettyrdma;

import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import java.util.function.Consumer;

/** What our channels register with their loop. The registration's attachment is the {@link RdmaIoHandler}. */
interface RdmaIoHandle extends IoHandle {
    static boolean isServedBy(EventLoop loop) {
        return loop instanceof IoEventLoop ioLoop && ioLoop.isCompatible(RdmaIoHandle.class);
    }

    /** Fails the promise, or leaves it to the action. */
    default void registerWith(EventLoop loop, ChannelPromise promise, Consumer<IoRegistration> action) {
        ((IoEventLoop) loop).register(this).addListener(registered -> {
            if (registered.isSuccess()) {
                action.accept((IoRegistration) registered.getNow());
            } else {
                promise.setFailure(registered.cause());
            }
        });
    }

    /** Never called: the engine tells a channel's connection or listener directly. */
    @Override
    default void handle(IoRegistration registration, IoEvent event) {}

    @Override
    void close();

    /** Tells whether {@link #close} needs more turns of the loop before the pipeline learns of it. */
    default boolean isClosePending() {
        return false;
    }

    /** Moves a pending close on, while the loop runs no tasks. */
    default void continueClose() {}
}
