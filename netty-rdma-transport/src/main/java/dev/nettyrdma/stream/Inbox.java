package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Queues the received bytes and events until the reader takes them, and keeps the byte window that bounds them. An
 * event is an object that a note produced, and is delivered at the note's position among the bytes.
 *
 * <p>Byte credit returns when the reader takes bytes, not when it releases their buffer. Otherwise a decoder that
 * accumulates more than a window would deadlock.
 */
public final class Inbox {
    /**
     * The size of the buffers that small payloads share while earlier bytes are unread. Sharing keeps the memory in
     * proportion to the number of bytes rather than of frames.
     */
    private static final int COALESCE_SIZE = 8 << 10;

    private final ArrayDeque<ByteBuf> buffers = new ArrayDeque<>(4);
    private final ArrayDeque<Event> events = new ArrayDeque<>(0);
    /** The last of {@link #buffers}, if further payloads may be appended to it. */
    private @Nullable ByteBuf coalescing;

    private int window;
    // These three count window bytes, both payloads and notices, from the start of the connection.
    private long arrived;
    private long consumed;
    private long announcedLimit;
    /** How much of {@link #arrived} is notices. */
    private long noticeBytes;

    private boolean discarding;

    /** A queued event. Its position is on the scale of {@link #consumed}, and its cost is the window that it uses. */
    private record Event(Object value, long position, int cost) {}

    Inbox(int window) {
        setWindow(window);
        announcedLimit = this.window;
    }

    public boolean isEmpty() {
        return buffers.isEmpty() && events.isEmpty();
    }

    /** Removes and returns the oldest event. Returns null if there is none, or if unread bytes precede it. */
    public @Nullable Object pollEvent() {
        if (bytesBeforeEvent() > 0) {
            return null;
        }
        Event event = events.remove();
        consumed += event.cost;
        return event.value;
    }

    private long bytesBeforeEvent() {
        Event event = events.peek();
        return event == null ? Long.MAX_VALUE : event.position - consumed;
    }

    /**
     * Removes and returns the oldest buffer, or the part of it that precedes the next event. The caller must release
     * it, and should try {@link #pollEvent} first. Returns null if no buffer is queued.
     */
    public @Nullable ByteBuf poll() {
        ByteBuf oldest = buffers.peek();
        long length = bytesBeforeEvent();
        if (oldest == null || oldest.readableBytes() <= length) {
            return removeOldest();
        }
        consumed += length;
        return oldest.readBytes((int) length);
    }

    private @Nullable ByteBuf removeOldest() {
        ByteBuf buffer = buffers.poll();
        if (buffer != null) {
            consumed += buffer.readableBytes();
            if (buffers.isEmpty()) {
                coalescing = null;
            }
        }
        return buffer;
    }

    /** Moves as many bytes into the target as it has room for, stopping at the next event. */
    public void readInto(ByteBuf target) {
        for (ByteBuf oldest = buffers.peek(); oldest != null && target.isWritable(); oldest = buffers.peek()) {
            int length = (int) Math.min(Math.min(oldest.readableBytes(), target.writableBytes()), bytesBeforeEvent());
            if (length == 0) {
                return;
            }
            target.writeBytes(oldest, length);
            consumed += length;
            if (!oldest.isReadable()) {
                releaseOldest();
            }
        }
    }

    /** Drops what is queued and all that arrives later. It counts as read, so the peer keeps getting credit. */
    public void discard() {
        discarding = true;
        while (!buffers.isEmpty()) {
            releaseOldest();
        }
        events.clear();
        consumed = arrived;
    }

    private void releaseOldest() {
        ByteBuf oldest = removeOldest();
        if (oldest != null) {
            oldest.release();
        }
    }

    /** Sets the window. Credit cannot be taken back, so a smaller one takes effect as the peer uses what it has. */
    public void setWindow(int window) {
        this.window = Math.clamp(window, 1, Frame.MAX_WINDOW);
    }

    int window() {
        return window;
    }

    /** Returns how many bytes have arrived, read or not. A one-sided write's notice counts as a few. */
    public long arrivedBytes() {
        return arrived;
    }

    /** Returns the offset in the peer's stream up to which it has arrived. */
    long streamOffset() {
        return arrived - noticeBytes;
    }

    int bufferCount() {
        return buffers.size();
    }

    /** Charges a payload to the window, and returns false if it is to be discarded. */
    boolean admit(int length) throws ProtocolException {
        arrived += length;
        if (arrived > announcedLimit) {
            throw new ProtocolException("the peer sent " + (arrived - announcedLimit) + " bytes past its window");
        }
        if (discarding) {
            consumed += length;
        }
        return !discarding;
    }

    /** Queues a lent buffer, and takes ownership of it. */
    void add(ByteBuf payload) {
        buffers.add(payload);
        coalescing = null;
    }

    void addEvent(Object value, int cost) throws ProtocolException {
        noticeBytes += cost;
        if (admit(cost)) {
            events.add(new Event(value, arrived - cost, cost));
        }
    }

    /** Queues a copy of a frame's payload. The caller keeps the frame. */
    void addCopy(ByteBuf frame, int length, Sink sink) {
        ByteBuf target = coalescing;
        if (target == null || target.writableBytes() < length) {
            coalescing = target = sink.allocate(buffers.isEmpty() ? length : Math.max(length, COALESCE_SIZE));
            buffers.add(target);
        }
        target.writeBytes(frame, Frame.HEADER_SIZE, length);
    }

    /** Tells whether the unannounced credit is over a quarter of the window, which justifies a frame of its own. */
    boolean owesFrame() {
        return consumed + window - announcedLimit > window / 4;
    }

    /** Returns the byte limit for an outgoing header, and marks it as sent. The limit never goes down. */
    long announce() {
        announcedLimit = Math.max(announcedLimit, consumed + window);
        return announcedLimit;
    }
}
