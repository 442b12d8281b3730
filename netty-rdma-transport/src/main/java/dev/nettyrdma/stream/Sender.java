package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Cuts the outgoing bytes into frames, as far as the credits and the send queue allow. */
final class Sender implements SendInterleaver {
    private static final long NOTHING_HELD = -1;

    /** Supplies the rest of each header, since every frame carries all the control state. */
    interface Control {
        /** Tells whether the next frame returns slot credits, which entitles it to the last of ours. */
        boolean returnsCredits();

        /** Writes the grants into a header, and returns its flags. */
        int announce(ByteBuf frame);
    }

    private final Link link;
    private final Credits credits;
    private final Control control;
    private final StreamCounters counters;
    private final int queueDepth;

    /** For each unfinished send, the stream offset of the bytes that it reads in place. */
    private final long[] heldFrom = new long[Frame.MAX_SLOTS];

    private int sends;
    private int finishedSends;
    private int holdingSends;

    /** The frame being filled. The next slot credit and a place in the send queue are its. */
    private @Nullable ByteBuf open;

    private @Nullable Backlog backlog;
    private long fence = NO_FENCE;
    private boolean sentThisTurn;
    private boolean isShort;
    private boolean stalled;

    Sender(Link link, Credits credits, Control control, StreamCounters counters, int queueDepth) {
        this.link = link;
        this.credits = credits;
        this.control = control;
        this.counters = counters;
        this.queueDepth = queueDepth;
    }

    /** Takes what there is credit for. A turn's first frame leaves at once; later ones when full, or when it ends. */
    void write(Source source) throws IOException {
        boolean wasStalled = stalled;
        stalled = false;
        while (source.hasData()) {
            long allowed = allowedBytes();
            if (allowed == 0 || (open == null && !canSend())) {
                isShort |= allowed > 0;
                stalled = true;
                break;
            }
            boolean progressed = takeNext(source, allowed);
            if (!progressed) {
                break;
            }
            wasStalled = false;
        }
        if (stalled && !wasStalled) {
            counters.onCreditStall();
        }
        if (!sentThisTurn || stalled) {
            sendOpenFrame();
        }
    }

    /** Copies a whole buffer into the open frame, if that is what {@link #write} would do and the frame stays open. */
    boolean merge(ByteBuf buffer) {
        ByteBuf frame = open;
        int length = buffer.readableBytes();
        if (frame == null
                || length >= Math.min(credits.nextSlotSize(), frame.capacity()) - frame.writerIndex()
                || length > allowedBytes()
                || link.canSendInPlace(buffer)) {
            return false;
        }
        frame.writeBytes(buffer, buffer.readerIndex(), length);
        credits.useBytes(length);
        return true;
    }

    private long allowedBytes() {
        return Math.clamp(fence - credits.bytesUsed(), 0, credits.bytes());
    }

    /** Takes all that has byte credit, as a kernel would have, so that a close right after a flush loses nothing. */
    void writeLast(Source source) throws IOException {
        write(source);
        if (source.hasData() && allowedBytes() > 0) {
            Backlog rest = new Backlog();
            backlog = rest;
            rest.fill(source, allowedBytes());
        }
    }

    void sendBacklog() {
        if (backlog != null) {
            try {
                write(backlog);
            } catch (IOException e) {
                throw new AssertionError("a backlog reads no file", e);
            }
            backlog = backlog.hasData() ? backlog : null;
        }
    }

    boolean hasBacklog() {
        return backlog != null;
    }

    /** Takes bytes of the current piece, in place if the link allows that and otherwise by copying. Returns false if it took none. */
    private boolean takeNext(Source source, long allowed) throws IOException {
        ByteBuf buffer = source.buffer();
        if (buffer != null && link.canSendInPlace(buffer)) {
            long descriptor = link.register(buffer);
            if (descriptor != Link.REFUSED) {
                return sendInPlace(source, buffer, descriptor, allowed);
            }
        }
        return copy(source, allowed);
    }

    private boolean sendInPlace(Source source, ByteBuf buffer, long descriptor, long allowed) {
        ByteBuf frame = openFrame(Frame.HEADER_SIZE);
        if (frame == null) {
            return false;
        }
        int index = source.index();
        int room = credits.nextSlotSize() - frame.writerIndex();
        int length = (int) Math.min(Math.min(room, source.remaining()), allowed);
        isShort |= length == room && !credits.isNextSlotLarge();
        source.skip(length);
        finishFrame(frame, 0, length, credits.bytesUsed());
        credits.useBytes(length);

        link.send(frame, buffer, index, length, descriptor);
        return true;
    }

    private boolean copy(Source source, long allowed) throws IOException {
        int slotSize = credits.nextSlotSize();
        // A frame that will leave at once needs no room for later flushes.
        int payload = sentThisTurn ? slotSize : Math.min(slotSize, source.sizeHint());
        ByteBuf frame = openFrame(Math.min(slotSize, Frame.HEADER_SIZE + payload));
        if (frame == null) {
            return false;
        }
        int start = frame.writerIndex();
        int capacity = Math.min(slotSize, frame.capacity());
        try {
            source.copyTo(frame, (int) Math.min(capacity - start, allowed));
        } finally {
            credits.useBytes(frame.writerIndex() - start);
        }
        int end = frame.writerIndex();
        if (end == capacity) {
            isShort |= end == slotSize && !credits.isNextSlotLarge();
            sendOpenFrame();
        }
        return end > start;
    }

    private @Nullable ByteBuf openFrame(int wantedCapacity) {
        ByteBuf frame = open;
        if (frame == null) {
            frame = link.newFrame(wantedCapacity);
            open = frame == null ? null : frame.writerIndex(Frame.HEADER_SIZE);
        }
        return frame;
    }

    /** Sends the open frame or else an empty one. Returns false if that must wait for a credit or a completion. */
    boolean sendControl() {
        if (open == null && (!canSend() || openFrame(Frame.HEADER_SIZE) == null)) {
            return false;
        }
        sendOpenFrame();
        return true;
    }

    void sendOpenFrame() {
        ByteBuf frame = open;
        if (frame != null) {
            finishFrame(frame, 0, 0, NOTHING_HELD);
            link.send(frame);
        }
    }

    @Override
    public void setFence(long offset) {
        fence = offset;
    }

    @Override
    public boolean hasRoomForNotice() {
        return credits.bytes() >= Note.SIZE;
    }

    @Override
    public boolean send(Note note) {
        sendOpenFrame();
        ByteBuf frame = canSend() && credits.bytes() >= note.cost() ? openFrame(Frame.HEADER_SIZE + Note.SIZE) : null;
        if (frame == null) {
            return false;
        }
        note.write(frame);
        credits.useForNotice(note.cost());
        finishFrame(frame, Frame.NOTE, 0, NOTHING_HELD);
        link.send(frame);
        return true;
    }

    @Override
    public boolean claimSend() {
        sendOpenFrame();
        if (sends - finishedSends == queueDepth) {
            return false;
        }
        countSend(NOTHING_HELD);
        return true;
    }

    private void finishFrame(ByteBuf frame, int flags, int tailLength, long tailOffset) {
        int length = frame.writerIndex() - Frame.HEADER_SIZE + tailLength;
        frame.setShort(Frame.FLAGS, flags | control.announce(frame) | (isShort ? Frame.SHORT : 0));
        frame.setInt(Frame.LENGTH, length);
        open = null;
        isShort = false;
        sentThisTurn |= length > 0;
        credits.useSlot();
        countSend(tailOffset);
        counters.onFrameSent((flags & Frame.NOTE) == 0 ? length - tailLength : 0, tailLength);
    }

    private void countSend(long tailOffset) {
        heldFrom[sends++ & (Frame.MAX_SLOTS - 1)] = tailOffset;
        holdingSends += tailOffset == NOTHING_HELD ? 0 : 1;
    }

    /** Credits can come back before the completions of the sends that earned them, so the queue is counted too. */
    private boolean canSend() {
        int slots = credits.slots();
        return (slots > 1 || (slots == 1 && control.returnsCredits())) && sends - finishedSends < queueDepth;
    }

    void onSent() {
        holdingSends -= heldFrom[finishedSends++ & (Frame.MAX_SLOTS - 1)] == NOTHING_HELD ? 0 : 1;
    }

    /** Returns how many bytes of the stream no longer need the writer's buffers. */
    long releasedBytes() {
        for (int send = finishedSends; holdingSends > 0; send++) {
            long offset = heldFrom[send & (Frame.MAX_SLOTS - 1)];
            if (offset != NOTHING_HELD) {
                return offset;
            }
        }
        return takenBytes();
    }

    long takenBytes() {
        return credits.bytesUsed() + (backlog == null ? 0 : backlog.size());
    }

    boolean hasOpenFrame() {
        return open != null;
    }

    boolean hasSentThisTurn() {
        return sentThisTurn;
    }

    boolean isIdle() {
        return sends == finishedSends;
    }

    void startTurn() {
        sentThisTurn = false;
    }

    void dropOpenFrame() {
        open = null;
    }
}
