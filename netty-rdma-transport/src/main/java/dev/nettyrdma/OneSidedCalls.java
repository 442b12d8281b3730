package dev.nettyrdma;

import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;

/** Takes the one-sided calls of an {@link RdmaChannel}, from any thread, to its carrier. */
final class OneSidedCalls {
    private OneSidedCalls() {}

    static Future<RdmaRemoteRegion> expose(RdmaChannel channel, RdmaRegion region) {
        if (!hasLoop(channel)) {
            return ImmediateEventExecutor.INSTANCE.newFailedFuture(Loops.notConnected(channel));
        }
        Promise<RdmaRemoteRegion> result = channel.eventLoop().newPromise();
        Promise<Region.Key> key = ImmediateEventExecutor.INSTANCE.newPromise();
        key.addListener(done -> {
            if (done.isSuccess()) {
                result.trySuccess(new RdmaRemoteRegion(key.getNow()));
            } else {
                result.tryFailure(done.cause());
            }
        });
        expose(channel, region.region(), key);
        return result;
    }

    static void expose(RdmaChannel channel, Region region, Promise<Region.Key> promise) {
        whenConnected(channel, carrier -> carrier.expose(region, promise), promise::tryFailure);
    }

    /** A transfer that cannot be made fails its promise, as a write does. */
    static ChannelFuture start(RdmaChannel channel, Function<Promise<Void>, Transfer> maker) {
        ChannelPromise promise = channel.newPromise();
        promise.setUncancellable();
        try {
            submit(channel, maker.apply(promise));
        } catch (RuntimeException e) {
            promise.tryFailure(e);
        }
        return promise;
    }

    static void submit(RdmaChannel channel, Transfer transfer) {
        whenConnected(channel, carrier -> carrier.submit(transfer, channel.flushedWrites()), transfer::fail);
    }

    private interface Call {
        void run(Carrier carrier) throws IOException;
    }

    private static void whenConnected(RdmaChannel channel, Call call, Consumer<Throwable> onFailure) {
        Runnable attempt = () -> {
            try {
                call.run(channel.carrier());
            } catch (Exception e) {
                onFailure.accept(e);
            }
        };
        if (hasLoop(channel)) {
            Loops.whenActive(channel, attempt, onFailure);
        } else {
            onFailure.accept(Loops.notConnected(channel));
        }
    }

    /** A channel has one from the call that registers it, which is before it counts as registered. */
    private static boolean hasLoop(RdmaChannel channel) {
        try {
            return channel.eventLoop() != null;
        } catch (IllegalStateException e) {
            return false;
        }
    }
}
