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

/**
 * The inbound half of an {@code RdmaChannel}. It runs the read loop, which fires the carrier's input down the pipeline,
 * and then reports the end of the stream or the connection's failure. It belongs to the channel's loop, except that any
 * thread may call {@link #isInputShutdown}.
 */
@SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
final class ChannelReader {
    private final Channel channel;
    private final RdmaChannelConfig config;
    private final ReadInterest readInterest;
    private volatile boolean inputShutdown;
    private boolean failureReported;

    ChannelReader(Channel channel, RdmaChannelConfig config, ReadInterest readInterest) {
        this.readInterest = readInterest;
        this.channel = channel;
        this.config = config;
    }

    boolean isInputShutdown() {
        return inputShutdown;
    }

    /**
     * Handles the pipeline's {@code read()}. Input that is already waiting is delivered on a later turn, never from
     * here.
     */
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
                channel.eventLoop().execute(() -> fireUserEvent(ChannelInputShutdownReadComplete.INSTANCE));
            }
        }
    }

    /**
     * Delivers the input that the pipeline has asked for, and after the last of it the end of the stream or the
     * failure. Once the connection has broken, the remaining input is delivered without a {@code read()}, so that a
     * paused reader also learns of the failure.
     */
    void readReady(Carrier carrier) {
        // The order of these three queries matters; see CarrierInput.hasEnded.
        boolean ended = carrier.input().hasEnded() && !inputShutdown;
        IOException failure = carrier.failure();
        boolean didRead = carrier.input().hasInput() && (readInterest.isActive() || failure != null);
        if (didRead) {
            readLoop(carrier.input(), failure != null);
        }
        if (!channel.isOpen()) {
            return;
        }
        if (carrier.input().hasInput()) {
            if (readInterest.isActive() || failure != null) {
                carrier.notifyLater();
            }
        } else if (failure != null) {
            // Close even if half-closure is allowed, because a truncated stream must not look like a complete one.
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
     * Fires {@code exceptionCaught} if a write failed because the connection broke. Netty closes the channel after a
     * failed write and tells only the write's promise, so to the pipeline a truncated stream would look complete. The
     * exception is fired from a task, so that it comes after the promise has failed and before {@code channelInactive}.
     */
    void onWriteFailed(Carrier carrier, IOException cause) {
        if (carrier.isBroken() && !failureReported && channel.isOpen() && config.isAutoClose()) {
            failureReported = true;
            LoopTasks.later(channel.eventLoop(), () -> channel.pipeline().fireExceptionCaught(cause));
        }
    }

    private void readLoop(CarrierInput input, boolean ignoreReadLimits) {
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
        handle.reset(config);
        Throwable error = null;
        try {
            do {
                Object event = input.readEvent();
                if (event != null) {
                    handle.incMessagesRead(1);
                    readInterest.onMessageRead();
                    fireUserEvent(event);
                    continue;
                }
                ByteBuf buffer = nextBuffer(input, handle);
                if (buffer == null) {
                    break;
                }
                handle.lastBytesRead(buffer.readableBytes());
                handle.incMessagesRead(1);
                readInterest.onMessageRead();
                pipeline.fireChannelRead(buffer);
            } while (channel.isOpen() && input.hasInput() && (ignoreReadLimits || continueReading(handle)));
        } catch (RuntimeException | OutOfMemoryError e) {
            error = e;
        }
        handle.readComplete();
        pipeline.fireChannelReadComplete();
        readInterest.onReadComplete(config.isAutoRead());
        if (error != null) {
            pipeline.fireExceptionCaught(error);
            ChannelTasks.closeQuietly(channel);
        }
    }

    /**
     * Returns the next buffer to fire: the carrier's own, or a copy if the application's allocator sets the size of
     * reads.
     */
    private @Nullable ByteBuf nextBuffer(CarrierInput input, RecvByteBufAllocator.Handle handle) {
        if (!config.hasCustomRecvAllocator()) {
            ByteBuf buffer = input.read();
            handle.attemptedBytesRead(buffer == null ? 0 : buffer.readableBytes());
            return buffer;
        }
        ByteBuf buffer = handle.allocate(config.getAllocator());
        handle.attemptedBytesRead(buffer.writableBytes());
        input.readInto(buffer);
        return buffer;
    }

    /**
     * Asks the handle whether the read loop may go on. By default it guesses from the size of the last read whether
     * more data is waiting. The caller knows that there is more, so this overrides the guess.
     */
    private static boolean continueReading(RecvByteBufAllocator.Handle handle) {
        return handle instanceof RecvByteBufAllocator.ExtendedHandle extended
                ? extended.continueReading(UncheckedBooleanSupplier.TRUE_SUPPLIER)
                : handle.continueReading();
    }

    private void onEndOfStream() {
        inputShutdown = true;
        if (config.isAllowHalfClosure()) {
            fireUserEvent(ChannelInputShutdownEvent.INSTANCE);
            fireUserEvent(ChannelInputShutdownReadComplete.INSTANCE);
        } else {
            ChannelTasks.closeQuietly(channel);
        }
    }

    private void fireUserEvent(Object event) {
        channel.pipeline().fireUserEventTriggered(event);
    }
}
