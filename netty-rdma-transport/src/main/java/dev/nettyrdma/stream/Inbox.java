package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The bytes and events that have arrived and wait for the reader, and the byte window that bounds them. */
public final class Inbox {
    /** Behind waiting bytes, small arrivals share buffers of this size, so that memory follows bytes, not frames. */
    private static final int GATHER_SIZE = 8 << 10;

    private final ArrayDeque<ByteBuf> buffers = new ArrayDeque<>(4);
    private final ArrayDeque<Event> events = new ArrayDeque<>(0);
    private @Nullable ByteBuf gathering;
    private int window;
    private long arrived;
    private long consumed;
    private long announcedLimit;
    private boolean discarding;

    /** Its position, like its cost, counts in bytes of the window. */
    private record Event(Object value, long position, int cost) {}

    Inbox(int window) {
        setWindow(window);
        announcedLimit = this.window;
    }

    public boolean isEmpty() {
        return buffers.isEmpty() && events.isEmpty();
    }

    /** Hands over the oldest event, if no bytes came before it. */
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

    /** Hands over the oldest buffer, as far as it came before the next event. */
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
                gathering = null;
            }
        }
        return buffer;
    }

    /** Hands over as many bytes as the target has room for, up to the next event. */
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

    /** Drops what is here and whatever comes, crediting it as read. */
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

    /** A smaller window takes effect as the peer uses up what it was granted. */
    public void setWindow(int window) {
        this.window = Math.clamp(window, 1, Frame.MAX_WINDOW);
    }

    int window() {
        return window;
    }

    int bufferCount() {
        return buffers.size();
    }

    /** Accounts for a payload, and tells whether to keep it. */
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

    void add(ByteBuf payload) {
        buffers.add(payload);
        gathering = null;
    }

    void addEvent(Object value, int cost) throws ProtocolException {
        if (admit(cost)) {
            events.add(new Event(value, arrived - cost, cost));
        }
    }

    void addCopy(ByteBuf frame, int length, Sink sink) {
        ByteBuf target = gathering;
        if (target == null || target.writableBytes() < length) {
            gathering = target = sink.allocate(buffers.isEmpty() ? length : Math.max(length, GATHER_SIZE));
            buffers.add(target);
        }
        target.writeBytes(frame, Frame.HEADER_SIZE, length);
    }

    /** Tells whether enough has been read to be worth a frame of its own. */
    boolean owesFrame() {
        return consumed + window - announcedLimit > window / 4;
    }

    void announce(ByteBuf frame) {
        announcedLimit = Math.max(announcedLimit, consumed + window);
        frame.setInt(Frame.BYTE_LIMIT, (int) announcedLimit);
    }
}
