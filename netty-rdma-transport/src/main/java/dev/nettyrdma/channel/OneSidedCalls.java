package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.OneSidedCarrier;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Passes a channel's one-sided operations (exposing a region, and RDMA reads and writes) from any thread to its carrier
 * on the channel's loop. Every failure is reported through the operation's future.
 */
public final class OneSidedCalls {
    private OneSidedCalls() {}

    /**
     * Grants the channel's peer access to a region.
     *
     * @param wrap turns the key into the public type that the future is to hold
     */
    public static <T> Future<T> expose(SocketChannelCore core, Region region, Function<Region.Key, T> wrap) {
        if (!hasLoop(core.channel)) {
            return ImmediateEventExecutor.INSTANCE.newFailedFuture(ChannelTasks.notConnected(core.channel));
        }
        Promise<T> result = core.eventLoop().newPromise();
        Promise<Region.Key> key = ImmediateEventExecutor.INSTANCE.newPromise();
        key.addListener(done -> {
            if (done.isSuccess()) {
                result.trySuccess(wrap.apply(key.getNow()));
            } else {
                result.tryFailure(done.cause());
            }
        });
        expose(core, region, key);
        return result;
    }

    static void expose(SocketChannelCore core, Region region, Promise<Region.Key> promise) {
        whenConnected(core, carrier -> carrier.expose(region, promise), promise::tryFailure);
    }

    /**
     * Starts a read or a write of the peer's memory. Invalid arguments fail the future and are not thrown, as with
     * {@code Channel.write}.
     *
     * @param newTransfer makes the transfer that is to complete the given promise
     */
    public static ChannelFuture start(SocketChannelCore core, Function<Promise<Void>, Transfer> newTransfer) {
        ChannelPromise promise = core.channel.newPromise();
        promise.setUncancellable();
        try {
            submit(core, newTransfer.apply(promise));
        } catch (RuntimeException e) {
            promise.tryFailure(e);
        }
        return promise;
    }

    /** Starts a write as {@link #start} does, and releases the source if no transfer can be made to take it over. */
    public static ChannelFuture write(
            SocketChannelCore core, ByteBuf source, Function<Promise<Void>, Transfer> newTransfer) {
        return start(core, promise -> {
            try {
                return newTransfer.apply(promise);
            } catch (RuntimeException e) {
                ReferenceCountUtil.safeRelease(source);
                throw e;
            }
        });
    }

    /** Queues a transfer behind the bytes that the channel has flushed so far. */
    static void submit(SocketChannelCore core, Transfer transfer) {
        Call call = carrier -> {
            FlushedWrites flushed = core.flushedWrites();
            carrier.submit(transfer, flushed, flushed.flushedEndOffset());
        };
        whenConnected(core, call, transfer::fail);
    }

    private interface Call {
        void run(OneSidedCarrier carrier) throws IOException;
    }

    private static void whenConnected(SocketChannelCore core, Call call, Consumer<Throwable> onFailure) {
        Channel channel = core.channel;
        Runnable attempt = () -> {
            try {
                if (core.socket() != null || !(core.carrier() instanceof OneSidedCarrier oneSided)) {
                    throw requireNonNull(core.provider()).noOneSidedAccess();
                }
                call.run(oneSided);
            } catch (Exception e) {
                onFailure.accept(e);
            }
        };
        if (hasLoop(channel)) {
            ChannelTasks.whenActive(channel, attempt, onFailure);
        } else {
            onFailure.accept(ChannelTasks.notConnected(channel));
        }
    }

    /**
     * Tells whether the channel has been assigned an event loop. That happens in the call that registers it, and so
     * before {@code isRegistered} becomes true.
     */
    private static boolean hasLoop(Channel channel) {
        try {
            return channel.eventLoop() != null;
        } catch (IllegalStateException e) {
            return false;
        }
    }
}
