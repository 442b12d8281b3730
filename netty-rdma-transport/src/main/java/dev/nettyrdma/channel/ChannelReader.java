package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.Carrier;
import dev.nettyrdma.carrier.CarrierInput;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaChannelConfig;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.util.UncheckedBooleanSupplier;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The incoming half of an {@code RdmaChannel}: the read loop, and the end of the stream or the error after it. */
@SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
final class ChannelReader {
    private final Channel channel;
    private final RdmaChannelConfig config;
    private final ReadInterest interest;
    private volatile boolean inputShutdown;
    private boolean failureReported;

    ChannelReader(Channel channel, RdmaChannelConfig config, ReadInterest interest) {
        this.interest = interest;
        this.channel = channel;
        this.config = config;
    }

    boolean isInputShutdown() {
        return inputShutdown;
    }

    void beginRead(Carrier carrier) {

        if (carrier.input().hasInput()) {
            carrier.notifyLater();
        } else {
            carrier.input().requestMore();
        }
    }

    void shutdownInput(Carrier carrier) {
        if (!inputShutdown) {
            inputShutdown = true;
            carrier.input().shutdown();
            if (config.isAllowHalfClosure()) {
                channel.eventLoop().execute(() -> fire(ChannelInputShutdownReadComplete.INSTANCE));
            }
        }
    }

    /** Delivers what the pipeline has asked for. Once the connection has broken, it delivers the rest unasked. */
    void readReady(Carrier carrier) {
        boolean ended = carrier.input().hasEnded() && !inputShutdown;
        IOException failure = carrier.failure();
        boolean didRead = carrier.input().hasInput() && (interest.isActive() || failure != null);
        if (didRead) {
            readLoop(carrier.input(), failure != null);
        }
        if (!channel.isOpen()) {
            return;
        }
        if (carrier.input().hasInput()) {
            if (interest.isActive() || failure != null) {
                carrier.notifyLater();
            }
        } else if (failure != null) {
            // Even where half-closure is allowed: a cut stream must not look like a finished one.
            failureReported = true;
            channel.pipeline().fireExceptionCaught(failure);
            ChannelTasks.closeQuietly(channel);
        } else if (ended && !inputShutdown) {
            if (!didRead) {
                channel.pipeline().fireChannelReadComplete();
            }
            onEndOfStream();
        } else {
            carrier.input().requestMore();
        }
    }

    /**
     * Netty closes the channel after a failed write and tells only its promise, so a cut stream would look finished. The
     * exception goes in a task: after the promise has its cause, and before {@code channelInactive}.
     */
    void onWriteFailed(Carrier carrier, IOException cause) {
        if (carrier.isBroken() && !failureReported && channel.isOpen() && config.isAutoClose()) {
            failureReported = true;
            LoopTasks.later(channel.eventLoop(), () -> channel.pipeline().fireExceptionCaught(cause));
        }
    }

    private void readLoop(CarrierInput input, boolean unasked) {
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
        handle.reset(config);
        Throwable error = null;
        try {
            do {
                Object event = input.readEvent();
                if (event != null) {
                    handle.incMessagesRead(1);
                    interest.satisfy();
                    fire(event);
                    continue;
                }
                ByteBuf buffer = next(input, handle);
                if (buffer == null) {
                    break;
                }
                handle.lastBytesRead(buffer.readableBytes());
                handle.incMessagesRead(1);
                interest.satisfy();
                pipeline.fireChannelRead(buffer);
            } while (channel.isOpen() && input.hasInput() && (unasked || continueReading(handle)));
        } catch (RuntimeException | OutOfMemoryError e) {
            error = e;
        }
        handle.readComplete();
        pipeline.fireChannelReadComplete();
        interest.endLoop(config.isAutoRead());
        if (error != null) {
            pipeline.fireExceptionCaught(error);
            ChannelTasks.closeQuietly(channel);
        }
    }

    private @Nullable ByteBuf next(CarrierInput input, RecvByteBufAllocator.Handle handle) {
        if (!config.sizesReads()) {
            ByteBuf buffer = input.read();
            handle.attemptedBytesRead(buffer == null ? 0 : buffer.readableBytes());
            return buffer;
        }
        ByteBuf buffer = handle.allocate(config.getAllocator());
        handle.attemptedBytesRead(buffer.writableBytes());
        input.readInto(buffer);
        return buffer;
    }

    /** We know that there is more, where a socket's handle has to guess. */
    private static boolean continueReading(RecvByteBufAllocator.Handle handle) {
        return handle instanceof RecvByteBufAllocator.ExtendedHandle extended
                ? extended.continueReading(UncheckedBooleanSupplier.TRUE_SUPPLIER)
                : handle.continueReading();
    }

    private void onEndOfStream() {
        inputShutdown = true;
        if (config.isAllowHalfClosure()) {
            fire(ChannelInputShutdownEvent.INSTANCE);
            fire(ChannelInputShutdownReadComplete.INSTANCE);
        } else {
            ChannelTasks.closeQuietly(channel);
        }
    }

    private void fire(Object event) {
        channel.pipeline().fireUserEventTriggered(event);
    }
}
