package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.Carrier;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The outgoing half of a connected {@code RdmaChannel}: moves flushed messages to the carrier, and ends in order. */
final class ChannelWriter {
    /** With more messages than this behind a send in place, flushes wait for the turn's end, or cost O(n^2). */
    private static final int MAX_HELD_MESSAGES = 64;

    /** How long a close or a half-close waits for the sends that read the application's buffers in place. */
    private static final long SETTLE_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final ChannelConfig config;
    private final FlushedWrites writes;
    private final List<Runnable> afterSettling = new ArrayList<>(0);
    private long settleDeadlineNanos;
    private boolean ending;
    private boolean inTurn;
    private boolean writing;

    ChannelWriter(ChannelConfig config, ChannelOutboundBuffer outbound, long streamOffset) {
        this.config = config;
        writes = new FlushedWrites(outbound, streamOffset);
    }

    /** Checks a message. Heap buffers are copied now because epoll does so, and programs reuse their arrays. */
    static Object admit(Object message, ByteBufAllocator registeredAllocator) {
        if (message instanceof ByteBuf buffer && !buffer.isDirect()) {
            ByteBuf copy = registeredAllocator.directBuffer(buffer.readableBytes());
            try {
                copy.writeBytes(buffer, buffer.readerIndex(), buffer.readableBytes());
                buffer.release();
            } catch (RuntimeException e) {
                copy.release();
                throw e;
            }
            return copy;
        }
        if (message instanceof ByteBuf || message instanceof FileRegion) {
            return message;
        }
        throw new UnsupportedOperationException(
                "unsupported message type: " + message.getClass().getSimpleName() + " (expected: ByteBuf, FileRegion)");
    }

    void onFlush() {
        writes.onFlush();
    }

    long takenBytes() {
        return writes.takenBytes();
    }

    /** Fails once the output is ending. */
    FlushedWrites flushedWrites() throws ClosedChannelException {
        if (ending) {
            throw new ClosedChannelException();
        }
        return writes;
    }

    /** Tells whether the output is being ended, or has been. */
    boolean isEnding() {
        return ending;
    }

    /** Completes the promises of finished sends. */
    void completeFinished(Carrier carrier) {
        writes.complete(carrier.output().releasedBytes());
    }

    /** Runs the channel's flush from a turn of the loop, where it is never put off. */
    void flushInTurn(Runnable flush) {
        inTurn = true;
        try {
            flush.run();
        } finally {
            inTurn = false;
        }
    }

    /** Takes a buffer past the empty outbound buffer, or returns false. */
    boolean merge(Carrier carrier, ByteBuf buffer) {
        if (ending || !carrier.output().merge(buffer)) {
            return false;
        }
        writes.onMerged(buffer.readableBytes());
        return true;
    }

    void write(Carrier carrier) throws IOException {
        if (!inTurn && writes.heldMessages() > MAX_HELD_MESSAGES) {
            carrier.notifyLater();
            return;
        }
        writing = true;
        try {
            writeRounds(carrier);
        } finally {
            writing = false;
        }
    }

    /** Tells whether the caller is a listener inside a flush. */
    boolean isWriting() {
        return writing;
    }

    private void writeRounds(Carrier carrier) throws IOException {
        // Netty ignores a flush from a write's listener, so this looks again, but not for ever.
        for (int rounds = config.getWriteSpinCount(); !ending; rounds--) {
            if (rounds == 0) {
                carrier.notifyLater();
                return;
            }
            try {
                carrier.output().write(writes);
            } catch (IOException | RuntimeException e) {
                ending = true;
                settleDeadlineNanos = System.nanoTime();
                completeFinished(carrier);
                throw e;
            }
            if (writes.checkFileStalled()) {
                carrier.notifyLater();
            }
            int flushes = writes.flushes();
            completeFinished(carrier);
            if (writes.flushes() == flushes) {
                return;
            }
        }
    }

    /**
     * Hands the carrier the last that it can take. Returns false if the caller must wait, through {@link #whenSettled},
     * because completing a promise now would free a buffer that the device is still reading.
     */
    boolean end(Carrier carrier) {
        if (!ending) {
            ending = true;
            settleDeadlineNanos = System.nanoTime() + SETTLE_NANOS;
            try {
                carrier.output().writeLast(writes);
            } catch (IOException | RuntimeException | OutOfMemoryError e) {
                settleDeadlineNanos -= SETTLE_NANOS; // The messages that were not taken are about to be failed.
            }
        }
        completeFinished(carrier);
        return isSettled(carrier);
    }

    /** Ends the output, and runs the action once it has settled. */
    void endThen(Carrier carrier, Runnable action) {
        if (end(carrier) && !isSettling()) {
            action.run();
        } else {
            whenSettled(carrier, action);
        }
    }

    private boolean isSettled(Carrier carrier) {
        return !writes.isAttached()
                || carrier.output().releasedBytes() >= writes.takenBytes()
                || !carrier.output().releasesPromptly()
                || carrier.failure() != null
                || System.nanoTime() - settleDeadlineNanos >= 0;
    }

    void whenSettled(Carrier carrier, Runnable action) {
        afterSettling.add(action);
        carrier.setNotifyPeriodically(true);
    }

    boolean isSettling() {
        return !afterSettling.isEmpty();
    }

    void runIfSettled(Carrier carrier) {
        if (isSettling() && isSettled(carrier)) {
            carrier.setNotifyPeriodically(false);
            completeFinished(carrier);
            stopSettling();
        }
    }

    void stopSettling() {
        while (isSettling()) {
            afterSettling.removeFirst().run();
        }
    }

    /** Netty is about to fail whatever is left. */
    void detach() {
        ending = true;
        writes.detach();
    }
}
