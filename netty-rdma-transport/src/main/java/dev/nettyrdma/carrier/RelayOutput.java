package dev.nettyrdma.carrier;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelOutputShutdownException;
import java.io.IOException;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Writes the owner's flushed bytes to a {@link HiddenChannel}. A byte counts as released when the hidden channel's
 * write of it has succeeded. The number of unreleased bytes is limited, so that the rest stay in the owner's outbound
 * buffer and back-pressure reaches the application.
 *
 * <p>Both loops use the volatile fields. The others belong to the owner's loop.
 */
final class RelayOutput implements CarrierOutput {
    private static final int MAX_UNRELEASED_BYTES = 256 << 10;
    private static final int COPY_BYTES = 64 << 10;

    /**
     * The smallest piece that is passed on as a slice when more data follows it. Smaller ones are copied together into
     * one buffer, because each write to the hidden channel has a fixed cost.
     */
    private static final int MIN_SLICE_BYTES = 16 << 10;

    private final HiddenChannel hidden;
    private final BooleanSupplier isTwinBroken;
    private final WriteAllowance allowance;

    /** The stream offset of the first byte that passes through here. A relay can start in the middle of a stream. */
    private final long startOffset;

    private volatile long releasedBytes;
    private volatile @Nullable IOException writeFailure;
    private volatile boolean foundBroken;
    private long takenBytes;
    private volatile boolean leftBytes;

    /** Set while {@link #write} is running. */
    private boolean writing;

    RelayOutput(HiddenChannel hidden, long startOffset, BooleanSupplier isTwinBroken) {
        this.isTwinBroken = isTwinBroken;
        this.hidden = hidden;
        allowance = new WriteAllowance(hidden);
        this.startOffset = startOffset;
        takenBytes = startOffset;
    }

    /**
     * Tells whether a write has failed because the connection broke. A twin that is not reading may not have reported that
     * through its pipeline.
     */
    boolean foundBroken() {
        return foundBroken;
    }

    /**
     * Returns true, because the twin's close passes its stream the bytes that fit the peer's window, just as the owner's
     * close does without a relay.
     */
    @Override
    public boolean releasesPromptly() {
        return true;
    }

    @Override
    public void write(Source source) throws IOException {
        write(source, false);
    }

    private void write(Source source, boolean isLast) throws IOException {
        IOException failure = hidden.failure();
        IOException broken = failure != null ? failure : writeFailure;
        if (broken != null && (source.hasData() || releasedBytes < takenBytes)) {
            throw broken;
        }
        writing = true;
        leftBytes = true;
        try {
            // The twin can complete each write at once, which makes room for the next. The rounds are limited so that
            // one channel with much to send cannot monopolize the loop.
            for (int rounds = hidden.owner.config().getWriteSpinCount(); rounds > 0; rounds--) {
                if (!isLast && !allowance.hasRoom()) {
                    return;
                }
                long before = takenBytes;
                int messagesBefore = source.takenMessages();
                takeUpTo(source, oldestUnreleasedOffset() + MAX_UNRELEASED_BYTES);
                allowance.spend(takenBytes - before, source.takenMessages() - messagesBefore);
                if (takenBytes == before) {
                    return;
                }
            }
            hidden.notifyLater();
        } finally {
            writing = false;
            leftBytes = source.hasData();
        }
    }

    /** Tells whether the owner's latest write has left bytes behind, or is still under way. Any thread may call this. */
    boolean hasLeftBytes() {
        return leftBytes;
    }

    @Override
    public void writeLast(Source source) throws IOException {
        write(source, true);
        takeUpTo(source, oldestUnreleasedOffset() + Stream.MAX_LAST_BYTES);
    }

    /** Returns the stream offset of the oldest byte that was written to the hidden channel and is not yet released. */
    private long oldestUnreleasedOffset() {
        return Math.max(startOffset, releasedBytes);
    }

    /** Passes bytes on until the given offset in the stream is reached, or the source has no more for now. */
    void takeUpTo(Source source, long limit) throws IOException {
        while (takenBytes < limit && source.hasData()) {
            ByteBuf piece = source.buffer();
            if (piece != null && (source.remaining() >= MIN_SLICE_BYTES || source.remaining() == source.sizeHint())) {
                int length = Math.min(source.remaining(), MAX_UNRELEASED_BYTES);
                ByteBuf slice = piece.retainedSlice(source.index(), length);
                source.skip(length);
                send(slice);
                continue;
            }
            ByteBuf copy = hidden.channel.alloc().directBuffer(Math.min(COPY_BYTES, source.sizeHint()));
            try {
                for (int before = -1; copy.isWritable() && copy.writerIndex() > before && source.hasData(); ) {
                    before = copy.writerIndex();
                    source.copyTo(copy, copy.writableBytes());
                }
            } finally {
                limit = copy.isReadable() ? limit : 0; // A file that yields nothing ends the loop.
                send(copy);
            }
        }
    }

    /**
     * Writes and flushes a buffer on the hidden channel, after all earlier ones. This takes ownership of the buffer.
     */
    void send(ByteBuf buffer) {
        takenBytes += buffer.readableBytes();
        long end = takenBytes;
        ChannelPromise promise = hidden.newPromise().addListener(written -> {
            if (written.isSuccess()) {
                releasedBytes = end;
            } else {
                recordFailure(written.cause());
            }
            // The owner needs no notification of a write that succeeds inside its own flush, because it checks the
            // released bytes when that flush returns.
            if (!written.isSuccess() || !hidden.owner.eventLoop().inEventLoop() || !writing) {
                hidden.notifyLater();
            }
        });
        hidden.calls.run(() -> hidden.channel.writeAndFlush(buffer, promise));
    }

    /**
     * Records why a write failed. If Netty shut the output down after an I/O error, that error is the one to report.
     */
    private void recordFailure(Throwable cause) {
        if (cause instanceof RejectedExecutionException) {
            hidden.onClosed();
        } else if (writeFailure == null) {
            foundBroken = isTwinBroken.getAsBoolean();
            boolean wrapped = cause instanceof ChannelOutputShutdownException && cause.getCause() != null;
            writeFailure = HiddenChannel.asIoException(wrapped ? requireNonNull(cause.getCause()) : cause);
        }
    }

    @Override
    public long takenBytes() {
        return takenBytes;
    }

    @Override
    public long releasedBytes() {
        return releasedBytes;
    }

    @Override
    public void shutdown() {
        hidden.calls.run(hidden.channel::shutdownOutput);
    }
}
