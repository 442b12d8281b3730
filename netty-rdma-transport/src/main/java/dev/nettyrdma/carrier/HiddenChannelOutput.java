package dev.nettyrdma.carrier;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.option.OptionTable;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelOutputShutdownException;
import java.io.IOException;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Writes the owner's flushed bytes to a {@link HiddenChannel}. It keeps only a little ahead of what that channel has
 * accepted, so that back-pressure reaches the owner. The hidden channel's loop writes the volatile fields, and the rest
 * belongs to the owner's loop.
 */
abstract class HiddenChannelOutput implements CarrierOutput {
    private static final int MAX_UNRELEASED_BYTES = 256 << 10;
    private static final int COPY_BYTES = 64 << 10;

    /** Smaller pieces are copied together, because each write to the hidden channel has a cost of its own. */
    private static final int MIN_SLICE_BYTES = 16 << 10;

    final HiddenChannel hidden;

    /** The offset in the stream of the first byte that passes through here. */
    private final long firstByte;

    private volatile long releasedBytes;
    private volatile @Nullable IOException writeFailure;
    private long takenBytes;
    private boolean writing;

    HiddenChannelOutput(HiddenChannel hidden, long firstByte) {
        this.hidden = hidden;
        this.firstByte = firstByte;
        takenBytes = firstByte;
    }

    /** Runs on the hidden channel's loop when a write first fails there, before the owner can learn of it. */
    void onWriteFailed() {}

    @Override
    public void write(Source source) throws IOException {
        IOException failure = hidden.failure();
        IOException broken = failure != null ? failure : writeFailure;
        if (broken != null && (source.hasData() || releasedBytes < takenBytes)) {
            throw broken;
        }
        writing = true;
        try {
            // A socket releases bytes as it goes, so without a limit this could go on for as long as there are any.
            for (int rounds = hidden.owner.config().getWriteSpinCount(); rounds > 0; rounds--) {
                long before = takenBytes;
                takeUpTo(source, oldestHeldByte() + MAX_UNRELEASED_BYTES);
                if (takenBytes == before) {
                    return;
                }
            }
            hidden.notifyLater();
        } finally {
            writing = false;
        }
    }

    @Override
    public void writeLast(Source source) throws IOException {
        write(source);
        if (releasesPromptly()) {
            takeUpTo(source, oldestHeldByte() + OptionTable.DEFAULT_WINDOW);
        }
    }

    /** Returns the offset of the oldest byte that this has passed on, and that the hidden channel still holds. */
    private long oldestHeldByte() {
        return Math.max(firstByte, releasedBytes);
    }

    /** Passes bytes on until the given offset in the stream is reached, or the source has no more for now. */
    final void takeUpTo(Source source, long limit) throws IOException {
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

    /** Takes over a buffer, and writes it behind those before it. */
    final void send(ByteBuf buffer) {
        takenBytes += buffer.readableBytes();
        long end = takenBytes;
        ChannelPromise promise = hidden.newPromise().addListener(written -> {
            if (written.isSuccess()) {
                releasedBytes = end;
            } else {
                recordFailure(written.cause());
            }
            // A write that succeeds inside the owner's own flush needs no notice, since that flush looks again.
            if (!written.isSuccess() || !hidden.owner.eventLoop().inEventLoop() || !writing) {
                hidden.notifyLater();
            }
        });
        hidden.calls.run(() -> hidden.channel.writeAndFlush(buffer, promise));
    }

    private void recordFailure(Throwable cause) {
        if (cause instanceof RejectedExecutionException) {
            hidden.onClosed();
        } else if (writeFailure == null) {
            onWriteFailed();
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
