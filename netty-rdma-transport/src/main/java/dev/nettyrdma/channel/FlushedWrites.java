package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Presents a channel's flushed messages to its carrier as a {@link Source} of bytes, and completes their promises. It
 * belongs to the channel's loop.
 *
 * <p>Netty's outbound buffer has a cursor for its oldest message only. That message must stay there, with its promise,
 * while it is sent in place, and meanwhile later ones must be taken. So this class keeps references to the flushed
 * messages in a ring of its own, with three counters that only increase:
 *
 * <ul>
 *   <li>from {@code oldest} up to {@code taking} are the messages that the carrier has taken whole. Each leaves the
 *       ring when its bytes are released and Netty's entry is removed;
 *   <li>from {@code taking} up to {@code seen} are those that it has yet to take, the first perhaps in part.
 * </ul>
 *
 * <p>Empty buffers never enter the ring. That includes cancelled writes, which Netty replaces with empty buffers.
 */
final class FlushedWrites implements Source, ChannelOutboundBuffer.MessageProcessor {
    private static final int INITIAL_CAPACITY = 8;

    /** The capacity to which a larger ring shrinks when it becomes empty. */
    private static final int RETAINED_CAPACITY = 1024;

    private final FileRegionReader files = new FileRegionReader();
    private @Nullable ChannelOutboundBuffer outbound;
    private @Nullable Object[] messages = new Object[INITIAL_CAPACITY];

    /** For each message that has been taken whole, the stream offset of its end. */
    private long[] endOffsets = new long[INITIAL_CAPACITY];

    private int oldest;
    private int taking;
    private int seen;

    /** During a walk over the outbound buffer, how many more of its messages are in the ring already. */
    private int toSkip;

    private boolean mayHaveNewMessages;
    private int flushCount;

    private long takenBytes;

    /** The stream offset at which the oldest message in the ring starts. */
    private long oldestStartOffset;

    /** How many bytes of the message at {@code taking} have been taken, if it is a buffer. */
    private int offset;

    /** The next bytes of that message. It has no buffer for a file, nor until {@link #hasData} has found them. */
    private final Piece piece = new Piece();

    /**
     * Creates a view of an outbound buffer.
     *
     * @param streamOffset the position in the connection's stream that the buffer's first byte will have
     */
    FlushedWrites(ChannelOutboundBuffer outbound, long streamOffset) {
        this.outbound = outbound;
        takenBytes = streamOffset;
        oldestStartOffset = streamOffset;
        mayHaveNewMessages = true;
    }

    /** Records a flush, so that the outbound buffer is searched for new messages when they are next needed. */
    void onFlush() {
        mayHaveNewMessages = true;
        flushCount++;
    }

    /** Returns the number of flushes so far, so that a caller can tell whether a listener has flushed. */
    int flushCount() {
        return flushCount;
    }

    boolean isEmpty() {
        return outbound == null || outbound.isEmpty();
    }

    /** Tells whether the caller is a file region's own {@code transferTo}, so that bytes are only half taken. */
    boolean isReadingFile() {
        return files.isReading();
    }

    boolean isAttached() {
        return outbound != null;
    }

    /**
     * Drops all references to the outbound buffer and its messages, because Netty is about to fail and release them.
     */
    void detach() {
        outbound = null;
        piece.buffer = null;
        files.detach();
        Arrays.fill(messages, null);
        oldest = taking = seen;
    }

    long takenBytes() {
        return takenBytes;
    }

    /** Returns what {@link #takenBytes} will be once every flushed message has been taken. */
    long flushedEndOffset() {
        collectNewMessages();
        long bytes = takenBytes - offset + files.bytesAhead();
        for (int i = taking; i != seen; i++) {
            Object message = messages[i & (messages.length - 1)];
            bytes += message instanceof FileRegion file
                    ? file.count() - file.transferred()
                    : ((ByteBuf) requireNonNull(message)).readableBytes();
        }
        return bytes;
    }

    /** Tells whether a flushed message, if only an empty one, has yet to be taken. This changes nothing. */
    boolean hasUntaken() {
        return taking != seen || (mayHaveNewMessages && outbound != null && outbound.size() > seen - oldest);
    }

    /** Returns how many messages have been taken whole but not completed. Each search for new ones walks over them. */
    int heldMessages() {
        return taking - oldest;
    }

    /**
     * Tells whether a file region has yielded no bytes since the last call of this method. The caller must then
     * schedule a retry, because no event says when the region has more.
     */
    boolean getAndClearFileStalled() {
        return files.getAndClearStalled();
    }

    @Override
    public boolean hasData() {
        while (piece.buffer == null) {
            if (taking == seen && !collectNewMessages()) {
                return false;
            }
            Object message = messages[taking & (messages.length - 1)];
            if (message instanceof ByteBuf buffer) {
                piece.find(buffer, offset);
            } else if (message instanceof FileRegion file && files.remaining(file) > 0) {
                return true;
            } else {
                finishTaking();
            }
        }
        return true;
    }

    /**
     * Advances the stream offsets over bytes that bypassed the empty outbound buffer through the {@link WriteShortcut}.
     */
    void onBypassed(int length) {
        takenBytes += length;
        oldestStartOffset = takenBytes;
    }

    /**
     * Adds the newly flushed messages to the ring. Returns false if there has been no flush since the last call, or if
     * no message is left to take.
     */
    private boolean collectNewMessages() {
        if (!mayHaveNewMessages || outbound == null) {
            return false;
        }
        mayHaveNewMessages = false;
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
        long[] newEndOffsets = new long[capacity];
        for (int i = oldest; i != seen; i++) {
            newMessages[i & (capacity - 1)] = messages[i & (messages.length - 1)];
            newEndOffsets[i & (capacity - 1)] = endOffsets[i & (endOffsets.length - 1)];
        }
        messages = newMessages;
        endOffsets = newEndOffsets;
    }

    private void finishTaking() {
        endOffsets[taking++ & (endOffsets.length - 1)] = takenBytes;
        offset = 0;
    }

    @Override
    public int takenMessages() {
        return taking;
    }

    @Override
    public int sizeHint() {
        return seen - taking == 1 && messages[taking & (messages.length - 1)] instanceof ByteBuf buffer
                ? buffer.readableBytes() - offset
                : Integer.MAX_VALUE;
    }

    @Override
    public @Nullable ByteBuf buffer() {
        return piece.buffer;
    }

    @Override
    public int index() {
        return piece.index;
    }

    @Override
    public int remaining() {
        return piece.remaining;
    }

    @Override
    public boolean isGivenAway() {
        return piece.isGivenAway();
    }

    @Override
    public void skip(int length) {
        takenBytes += length;
        offset += length;
        piece.advance(length);
        if (piece.buffer == null && offset >= ((ByteBuf) current()).readableBytes()) {
            finishTaking();
        }
    }

    @Override
    public void copyTo(ByteBuf frame, int maxLength) throws IOException {
        if (piece.buffer != null) {
            int length = Math.min(maxLength, piece.remaining);
            frame.writeBytes(piece.buffer, piece.index, length);
            skip(length);
            return;
        }
        FileRegion file = (FileRegion) current();
        int start = frame.writerIndex();
        // The region's code can cause the connection to end, and the frame must not then pass to another one.
        frame.retain();
        try {
            files.read(file, frame, maxLength);
        } finally {
            takenBytes += frame.writerIndex() - start;
            frame.release();
        }
        if (files.remaining(file) <= 0) {
            finishTaking();
        }
    }

    private Object current() {
        return requireNonNull(messages[taking & (messages.length - 1)]);
    }

    /**
     * Reports progress and completes the promises of the writes up to this offset in the stream. Their listeners can
     * write, flush and close. So the ring is made consistent before each call into Netty, and all state is read again
     * after it.
     */
    void complete(long releasedBytes) {
        for (ChannelOutboundBuffer buffer = outbound; buffer != null; buffer = outbound) {
            Object message = buffer.current();
            if (message == null || releasedBytes < oldestStartOffset) {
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
            boolean done = oldest != taking && endOffsets[slot] <= releasedBytes;
            long progress = message instanceof FileRegion file
                    ? file.transferred()
                    : (done ? endOffsets[slot] : releasedBytes) - oldestStartOffset;
            if (progress > buffer.currentProgress()) {
                buffer.progress(progress - buffer.currentProgress());
            } else if (done) {
                oldestStartOffset = endOffsets[slot];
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
