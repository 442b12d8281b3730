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

/**
 * The outbound half of a connected {@code RdmaChannel}. It passes flushed messages to the carrier, and completes their
 * promises once the carrier has released their bytes. It belongs to the channel's loop.
 *
 * <p>It also ends the output for a close or a half-close. Netty then fails and frees every message that is still in the
 * outbound buffer, but a send in place may be reading one. So the output first <em>drains</em>: the close waits, for a
 * limited time, until the carrier has released all the bytes that it took.
 */
final class ChannelWriter {
    /**
     * How many messages may be taken but not yet completed before flushes are deferred to the next notification from
     * the carrier. Such messages pile up behind a send in place, and each flush walks over all of them to find the new
     * ones, so a run of flushes would otherwise cost O(n^2).
     */
    private static final int MAX_HELD_MESSAGES = 64;

    /** How long a close or a half-close waits for the sends that read the application's buffers in place. */
    private static final long DRAIN_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final ChannelConfig config;
    private final FlushedWrites writes;

    /** The remaining steps of the closes and half-closes that wait for the drain. */
    private final List<Runnable> drainActions = new ArrayList<>(0);

    private long drainDeadlineNanos;

    /** Set once no further write is allowed, because of a close, a half-close or a failed write. */
    private boolean ending;

    /** Set from the start of the output's end until the carrier has been offered the last bytes. */
    private boolean owesLastWrite;

    private boolean mustNotDefer;
    private boolean writing;

    ChannelWriter(ChannelConfig config, ChannelOutboundBuffer outbound, long streamOffset) {
        this.config = config;
        writes = new FlushedWrites(outbound, streamOffset);
    }

    /**
     * Rejects unsupported message types, and replaces a heap buffer with a direct copy. The copy is made during
     * {@code write} because epoll does the same, and programs rely on that to reuse their arrays.
     */
    static Object filterMessage(Object message, ByteBufAllocator registeredAllocator) {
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

    /**
     * Returns the flushed messages, so that a one-sided transfer can be ordered after them. Throws if the output is
     * ending.
     */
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

    /** Completes the promises of the writes whose bytes the carrier has released. */
    void completeReleasedWrites(Carrier carrier) {
        writes.complete(carrier.output().releasedBytes());
    }

    /**
     * Runs the channel's flush regardless of {@link #MAX_HELD_MESSAGES}. Deferred flushes are written this way.
     */
    void flushWithoutDeferring(Runnable flush) {
        mustNotDefer = true;
        try {
            flush.run();
        } finally {
            mustNotDefer = false;
        }
    }

    /**
     * Has the carrier copy a small buffer whole, or returns false if that is not possible. The outbound buffer must be
     * empty, or these bytes would overtake it.
     */
    boolean writeWhole(Carrier carrier, ByteBuf buffer) {
        if (ending || !carrier.output().writeWhole(buffer)) {
            return false;
        }
        writes.onBypassed(buffer.readableBytes());
        return true;
    }

    /** Passes the carrier as many of the flushed messages as it takes now, unless the flush is deferred. */
    void write(Carrier carrier) throws IOException {
        if (!mustNotDefer && writes.heldMessages() > MAX_HELD_MESSAGES) {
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

    /** Tells whether any flushed message has yet to be completed. */
    boolean hasFlushed() {
        return !writes.isEmpty();
    }

    boolean hasUntaken() {
        return !ending && writes.hasUntaken();
    }

    /** Passes the carrier what it takes now, and leaves the promises and any error to the next {@link #write}. */
    void offer(Carrier carrier) {
        try {
            if (hasUntaken()) {
                carrier.output().write(writes);
            }
        } catch (IOException | RuntimeException e) {
            // The bytes stay untaken, so the stream does not end cleanly.
        }
    }

    /** Tells whether {@link #write} is running, which means that the caller is a listener or handler called from it. */
    boolean isWriting() {
        return writing;
    }

    private void writeRounds(Carrier carrier) throws IOException {
        // Netty ignores a flush made by a write's listener during another flush, so this repeats if a listener has
        // flushed. The rounds are limited so that such listeners cannot monopolize the loop.
        for (int rounds = config.getWriteSpinCount(); !ending; rounds--) {
            if (rounds == 0) {
                carrier.notifyLater();
                return;
            }
            try {
                carrier.output().write(writes);
            } catch (IOException | RuntimeException e) {
                ending = true;
                owesLastWrite = false;
                drainDeadlineNanos = System.nanoTime();
                completeReleasedWrites(carrier);
                throw e;
            }
            if (writes.getAndClearFileStalled()) {
                carrier.notifyLater();
            }
            int flushCount = writes.flushCount();
            completeReleasedWrites(carrier);
            if (writes.flushCount() == flushCount) {
                return;
            }
        }
    }

    /**
     * Refuses further writes, and passes the carrier the last bytes that it can take.
     *
     * @return true if the output has drained. Otherwise the caller must wait through {@link #whenDrained}, because
     *     completing a promise now would free a buffer that the device is still reading
     */
    boolean endOutput(Carrier carrier) {
        if (!ending) {
            ending = true;
            owesLastWrite = true;
        }
        if (writes.isReadingFile()) {
            // A region is ending the output from its transferTo. Reading it again now would reorder its bytes.
            carrier.notifyLater();
            return false;
        }
        writeLastIfOwed(carrier);
        completeReleasedWrites(carrier);
        return isDrained(carrier);
    }

    private void writeLastIfOwed(Carrier carrier) {
        if (owesLastWrite) {
            owesLastWrite = false;
            drainDeadlineNanos = System.nanoTime() + DRAIN_TIMEOUT_NANOS;
            try {
                carrier.output().writeLast(writes);
            } catch (IOException | RuntimeException | OutOfMemoryError e) {
                // Do not wait for a drain. Netty is about to fail the messages that were not taken.
                drainDeadlineNanos -= DRAIN_TIMEOUT_NANOS;
            }
        }
    }

    /** Ends the output, and runs the action once it has drained and any actions that were waiting earlier have run. */
    void endOutputThen(Carrier carrier, Runnable action) {
        if (endOutput(carrier) && !isDraining()) {
            action.run();
        } else {
            whenDrained(carrier, action);
        }
    }

    /** Tells whether a close can go on, because all taken bytes are released or because waiting longer is pointless. */
    private boolean isDrained(Carrier carrier) {
        return !writes.isAttached()
                || carrier.output().releasedBytes() >= writes.takenBytes()
                || !carrier.output().releasesPromptly()
                || carrier.failure() != null
                || System.nanoTime() - drainDeadlineNanos >= 0;
    }

    /**
     * Queues an action for the end of the drain, and turns on periodic notifications so that the deadline is checked.
     */
    void whenDrained(Carrier carrier, Runnable action) {
        drainActions.add(action);
        carrier.setNotifyPeriodically(true);
    }

    /** Tells whether a close or a half-close is waiting for the drain. */
    boolean isDraining() {
        return !drainActions.isEmpty();
    }

    void finishDrainIfDone(Carrier carrier) {
        if (!isDraining() || writes.isReadingFile()) {
            return;
        }
        writeLastIfOwed(carrier);
        if (isDrained(carrier)) {
            carrier.setNotifyPeriodically(false);
            completeReleasedWrites(carrier);
            runDrainActions();
        }
    }

    /** Runs the actions that wait for the drain, whether or not it has finished. */
    void runDrainActions() {
        while (isDraining()) {
            drainActions.removeFirst().run();
        }
    }

    /** Drops all references to the flushed messages, because Netty is about to fail and release those that are left. */
    void detach() {
        ending = true;
        owesLastWrite = false;
        writes.detach();
    }
}
