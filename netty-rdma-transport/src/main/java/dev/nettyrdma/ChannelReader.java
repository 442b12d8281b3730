package dev.nettyrdma;

import dev.nettyrdma.loop.LoopTasks;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.util.UncheckedBooleanSupplier;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The incoming half of an {@link RdmaChannel}: the read loop, and the end of the stream or the error after it. */
@SuppressWarnings("deprecation") // RecvByteBufAllocator.Handle is still what every channel is given.
final class ChannelReader {
    private final RdmaChannel channel;
    private final RdmaChannelConfig config;
    private final ReadInterest interest = new ReadInterest();
    private volatile boolean inputShutdown;
    private boolean failureReported;

    ChannelReader(RdmaChannel channel, RdmaChannelConfig config) {
        this.channel = channel;
        this.config = config;
    }

    ReadInterest interest() {
        return interest;
    }

    boolean isInputShutdown() {
        return inputShutdown;
    }

    void beginRead(Carrier carrier) {
        interest.request();
        if (carrier.hasInput()) {
            carrier.notifyLater();
        } else {
            carrier.onReadComplete();
        }
    }

    void shutdownInput(Carrier carrier) {
        if (!inputShutdown) {
            inputShutdown = true;
            carrier.shutdownInput();
            if (config.isAllowHalfClosure()) {
                channel.eventLoop().execute(() -> fire(ChannelInputShutdownReadComplete.INSTANCE));
            }
        }
    }

    /** Delivers what the pipeline has asked for. Once the connection has broken, it delivers the rest unasked. */
    void readReady(Carrier carrier) {
        boolean ended = carrier.hasInputEnded() && !inputShutdown;
        IOException failure = carrier.failure();
        boolean didRead = carrier.hasInput() && (interest.isActive() || failure != null);
        if (didRead) {
            readLoop(carrier, failure != null);
        }
        if (!channel.isOpen()) {
            return;
        }
        if (carrier.hasInput()) {
            if (interest.isActive() || failure != null) {
                carrier.notifyLater();
            }
        } else if (failure != null) {
            // Even where half-closure is allowed: a cut stream must not look like a finished one.
            failureReported = true;
            channel.pipeline().fireExceptionCaught(failure);
            channel.closeQuietly();
        } else if (ended && !inputShutdown) {
            if (!didRead) {
                channel.pipeline().fireChannelReadComplete();
            }
            onEndOfStream();
        } else {
            carrier.onReadComplete();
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

    private void readLoop(Carrier carrier, boolean unasked) {
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
        handle.reset(config);
        Throwable error = null;
        try {
            do {
                Object event = carrier.readEvent();
                if (event != null) {
                    handle.incMessagesRead(1);
                    interest.satisfy();
                    fire(event);
                    continue;
                }
                ByteBuf buffer = next(carrier, handle);
                if (buffer == null) {
                    break;
                }
                handle.lastBytesRead(buffer.readableBytes());
                handle.incMessagesRead(1);
                interest.satisfy();
                pipeline.fireChannelRead(buffer);
            } while (channel.isOpen() && carrier.hasInput() && (unasked || continueReading(handle)));
        } catch (RuntimeException | OutOfMemoryError e) {
            error = e;
        }
        handle.readComplete();
        pipeline.fireChannelReadComplete();
        interest.endLoop(config.isAutoRead());
        if (error != null) {
            pipeline.fireExceptionCaught(error);
            channel.closeQuietly();
        }
    }

    private @Nullable ByteBuf next(Carrier carrier, RecvByteBufAllocator.Handle handle) {
        if (!config.sizesReads()) {
            ByteBuf buffer = carrier.read();
            handle.attemptedBytesRead(buffer == null ? 0 : buffer.readableBytes());
            return buffer;
        }
        ByteBuf buffer = handle.allocate(config.getAllocator());
        handle.attemptedBytesRead(buffer.writableBytes());
        carrier.readInto(buffer);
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
            channel.closeQuietly();
        }
    }

    private void fire(Object event) {
        channel.pipeline().fireUserEventTriggered(event);
    }
}
