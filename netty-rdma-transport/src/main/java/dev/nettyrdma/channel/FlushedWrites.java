package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The flushed messages of a channel, as a {@link Source}.
 *
 * <p>Netty's outbound buffer gives access to its oldest message only, yet that one must stay there, with its promise,
 * while it is sent in place and later ones are taken. So this keeps a ring of its own: messages enter at {@code seen},
 * are taken at {@code taking}, and leave at {@code oldest} when Netty's entry is removed. Empty buffers, which is what
 * cancelled writes become, never enter.
 */
final class FlushedWrites implements Source, ChannelOutboundBuffer.MessageProcessor {
    private static final int INITIAL_CAPACITY = 8;
    private static final int RETAINED_CAPACITY = 1024;

    private final FileRegionReader files = new FileRegionReader();
    private @Nullable ChannelOutboundBuffer outbound;
    private @Nullable Object[] messages = new Object[INITIAL_CAPACITY];

    /** For each message that has been taken whole, the stream offset of its end. */
    private long[] ends = new long[INITIAL_CAPACITY];

    private int oldest;
    private int taking;
    private int seen;
    private int toSkip;
    private boolean flushed;
    private int flushes;

    private long takenBytes;
    private long oldestStart;

    /** How much of the message being taken has been, if it is a buffer. */
    private int offset;

    /** The contiguous part of it that comes next; null for a file, and before {@link #hasData} has looked. */
    private @Nullable ByteBuf piece;

    private int pieceIndex;
    private int pieceRemaining;

    /** The offset is that of the first byte in the connection's stream. */
    FlushedWrites(ChannelOutboundBuffer outbound, long streamOffset) {
        this.outbound = outbound;
        takenBytes = streamOffset;
        oldestStart = streamOffset;
        flushed = true;
    }

    /** There may be new messages. */
    void onFlush() {
        flushed = true;
        flushes++;
    }

    /** Returns how often that has been said, so that a caller can tell whether a listener has flushed. */
    int flushes() {
        return flushes;
    }

    boolean isAttached() {
        return outbound != null;
    }

    /** Netty is about to fail and release the messages. */
    void detach() {
        outbound = null;
        piece = null;
        Arrays.fill(messages, null);
        oldest = taking = seen;
    }

    long takenBytes() {
        return takenBytes;
    }

    /** Returns what {@link #takenBytes} will be once every flushed message has been taken. */
    long flushedBytes() {
        lookForMore();
        long bytes = takenBytes - offset;
        for (int i = taking; i != seen; i++) {
            Object message = messages[i & (messages.length - 1)];
            bytes += message instanceof FileRegion file
                    ? file.count() - file.transferred()
                    : ((ByteBuf) requireNonNull(message)).readableBytes();
        }
        return bytes;
    }

    /** Returns how many messages a look for new ones has to step over. */
    int heldMessages() {
        return taking - oldest;
    }

    /** Tells whether a file has yielded nothing, and clears that. No event will say when to ask it again. */
    boolean checkFileStalled() {
        return files.checkStalled();
    }

    @Override
    public boolean hasData() {
        while (piece == null) {
            if (taking == seen && !lookForMore()) {
                return false;
            }
            Object message = messages[taking & (messages.length - 1)];
            if (message instanceof ByteBuf buffer) {
                findPiece(buffer);
            } else if (message instanceof FileRegion file && file.transferred() < file.count()) {
                return true;
            } else {
                finishTaking();
            }
        }
        return true;
    }

    /** Accounts for bytes that have gone past the outbound buffer, while that was empty. */
    void onMerged(int length) {
        takenBytes += length;
        oldestStart = takenBytes;
    }

    private boolean lookForMore() {
        if (!flushed || outbound == null) {
            return false;
        }
        flushed = false;
        toSkip = seen - oldest;
        try {
            outbound.forEachFlushedMessage(this);
        } catch (Exception e) {
            throw new IllegalStateException("a buffer was released while it was being written", e);
        }
        return taking != seen;
    }

    @Override
    public boolean processMessage(Object message) {
        if (!isEmptyBuffer(message) && toSkip-- <= 0) {
            if (seen - oldest == messages.length) {
                resize(2 * messages.length);
            }
            messages[seen++ & (messages.length - 1)] = message;
        }
        return true;
    }

    private static boolean isEmptyBuffer(@Nullable Object message) {
        return message instanceof ByteBuf buffer && !buffer.isReadable();
    }

    private void resize(int capacity) {
        @Nullable Object[] newMessages = new Object[capacity];
        long[] newEnds = new long[capacity];
        for (int i = oldest; i != seen; i++) {
            newMessages[i & (capacity - 1)] = messages[i & (messages.length - 1)];
            newEnds[i & (capacity - 1)] = ends[i & (ends.length - 1)];
        }
        messages = newMessages;
        ends = newEnds;
    }

    /** Looks through composites, whose large components can be sent in place. */
    private void findPiece(ByteBuf message) {
        ByteBuf buffer = message;
        int index = message.readerIndex() + offset;
        int remaining = message.writerIndex() - index;
        while (remaining > 0 && buffer instanceof CompositeByteBuf composite) {
            int component = composite.toComponentIndex(index);
            index -= composite.toByteIndex(component);
            buffer = composite.internalComponent(component);
            remaining = Math.min(remaining, buffer.capacity() - index);
        }
        if (remaining <= 0) {
            throw new IllegalStateException("a buffer's indexes were changed while it was being written");
        }
        piece = buffer;
        pieceIndex = index;
        pieceRemaining = remaining;
    }

    private void finishTaking() {
        ends[taking++ & (ends.length - 1)] = takenBytes;
        offset = 0;
    }

    @Override
    public int sizeHint() {
        return seen - taking == 1 && messages[taking & (messages.length - 1)] instanceof ByteBuf buffer
                ? buffer.readableBytes() - offset
                : Integer.MAX_VALUE;
    }

    @Override
    public @Nullable ByteBuf buffer() {
        return piece;
    }

    @Override
    public int index() {
        return pieceIndex;
    }

    @Override
    public int remaining() {
        return pieceRemaining;
    }

    @Override
    public void skip(int length) {
        takenBytes += length;
        offset += length;
        pieceIndex += length;
        pieceRemaining -= length;
        if (pieceRemaining == 0) {
            piece = null;
            if (offset >= ((ByteBuf) current()).readableBytes()) {
                finishTaking();
            }
        }
    }

    @Override
    public void copyTo(ByteBuf frame, int maxLength) throws IOException {
        if (piece != null) {
            int length = Math.min(maxLength, pieceRemaining);
            frame.writeBytes(piece, pieceIndex, length);
            skip(length);
            return;
        }
        FileRegion file = (FileRegion) current();
        int start = frame.writerIndex();
        try {
            files.read(file, frame, maxLength);
        } finally {
            takenBytes += frame.writerIndex() - start;
        }
        if (file.transferred() >= file.count()) {
            finishTaking();
        }
    }

    private Object current() {
        return requireNonNull(messages[taking & (messages.length - 1)]);
    }

    /**
     * Reports progress and completes promises, up to this offset in the stream. Their listeners can write, flush and
     * close, so this is consistent before each call into Netty and trusts nothing after it.
     */
    void complete(long releasedBytes) {
        for (ChannelOutboundBuffer buffer = outbound; buffer != null; buffer = outbound) {
            Object message = buffer.current();
            if (message == null || releasedBytes < oldestStart) {
                break;
            }
            int slot = oldest & (messages.length - 1);
            if (oldest == seen || message != messages[slot]) {
                if (!isEmptyBuffer(message)) {
                    break;
                }
                buffer.remove();
                continue;
            }
            boolean done = oldest != taking && ends[slot] <= releasedBytes;
            long progress = message instanceof FileRegion file
                    ? file.transferred()
                    : (done ? ends[slot] : releasedBytes) - oldestStart;
            if (progress > buffer.currentProgress()) {
                buffer.progress(progress - buffer.currentProgress());
            } else if (done) {
                oldestStart = ends[slot];
                messages[slot] = null;
                oldest++;
                buffer.remove();
            } else {
                break;
            }
        }
        if (oldest == seen && messages.length > RETAINED_CAPACITY) {
            resize(RETAINED_CAPACITY);
        }
    }
}
