package dev.nettyrdma;

import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.DuplexChannel;

/** What the {@code shutdown} methods of a {@link DuplexChannel} have in common. */
final class HalfCloses {
    private HalfCloses() {}

    static ChannelFuture whenActive(DuplexChannel channel, ChannelPromise promise, Runnable action) {
        Loops.whenActive(channel, action, promise::tryFailure);
        return promise;
    }

    static ChannelFuture both(DuplexChannel channel, ChannelPromise promise) {
        channel.shutdownOutput()
                .addListener(output -> channel.shutdownInput().addListener(input -> {
                    Throwable cause = output.isSuccess() ? input.cause() : output.cause();
                    if (cause == null) {
                        promise.trySuccess();
                    } else {
                        promise.tryFailure(cause);
                    }
                }));
        return promise;
    }
}
