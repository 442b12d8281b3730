package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a {@link Stream}. It packs the outgoing bytes into frames, as far as the credits and the link's
 * send queue allow, and tracks which of the writer's buffers are still being sent in place.
 */
final class Sender implements SendInterleaver {
    private static final long NOT_IN_PLACE = -1;

    /** Fills in the header fields that the rest of the stream owns, since every frame carries all control state. */
    interface HeaderWriter {
        /** Tells whether the next frame grants the peer new slots. Only such a frame may use our last slot credit. */
        boolean returnsCredits();

        /**
         * Writes the credits for the peer into a header, and returns the flags to send with them.
         *
         * @param endOffset the stream offset at which the frame's payload ends
         */
        int announce(ByteBuf frame, long endOffset);
    }

    private final Link link;
    private final Credits credits;
    private final HeaderWriter headerWriter;
    private final StreamCounters counters;
    private final int queueDepth;

    /**
     * A ring, indexed by send number. For each unfinished send it has the stream offset of the first byte that is sent
     * in place, or {@link #NOT_IN_PLACE}.
     */
    private final long[] inPlaceOffsets = new long[Frame.MAX_SLOTS];

    private int sends;
    private int finishedSends;
    private int unfinishedInPlace;

    /** The frame being filled. The next slot credit and an entry in the send queue are reserved for it. */
    private @Nullable ByteBuf open;

    private @Nullable Backlog backlog;
    private long fence = NO_FENCE;
    /** Whether a frame with a payload has been sent in this turn, after which further writes are merged. */
    private boolean sentThisTurn;
    /** Whether the next frame is to have {@link Frame#SHORT}. */
    private boolean limitedBySlots;
    /** Whether the last write had to leave bytes behind and wait. It lets each stall be counted once. */
    private boolean stalled;

    Sender(Link link, Credits credits, HeaderWriter headerWriter, StreamCounters counters, int queueDepth) {
        this.link = link;
        this.credits = credits;
        this.headerWriter = headerWriter;
        this.counters = counters;
        this.queueDepth = queueDepth;
    }

    /**
     * Takes as many bytes as the credits, the send queue and the fence allow. A turn's first frame is sent at once, for
     * latency. Later ones stay open to merge further writes until they are full, the writer stalls or the turn ends.
     */
    void write(Source source) throws IOException {
        boolean wasStalled = stalled;
        stalled = false;
        while (source.hasData()) {
            long allowed = allowedBytes();
            if (allowed == 0 || (open == null && !canSend())) {
                limitedBySlots |= allowed > 0;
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

    /**
     * Copies a whole buffer into the open frame, as a fast path for small writes. Returns false, and takes nothing,
     * unless {@link #write} would have done the same and left the frame open.
     */
    boolean merge(ByteBuf buffer) {
        ByteBuf frame = open;
        int length = buffer.readableBytes();
        if (frame == null
                || length >= Math.min(credits.nextSlotSize(), frame.capacity()) - frame.writerIndex()
                || length > allowedBytes()
                || link.canSendInPlace(buffer)) {
            return false;
        }
        // This copy stays bounds-checked: without the checks, the 64 B stream benchmark gained no more than its noise.
        frame.writeBytes(buffer, buffer.readerIndex(), length);
        credits.useBytes(length);
        return true;
    }

    private long allowedBytes() {
        return Math.clamp(fence - credits.bytesUsed(), 0, credits.bytes());
    }

    /**
     * Takes all the bytes that have byte credit, and copies those that cannot be sent yet into a {@link Backlog}. A
     * socket's send buffer would have taken them, so applications expect a close right after a flush to lose nothing.
     */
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

    /**
     * Takes bytes from the source, in place if the link allows it and otherwise by copying. Returns false if it took
     * none.
     */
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

    /** Sends the open frame, or a bare header, with a range of the writer's buffer as the rest of its payload. */
    private boolean sendInPlace(Source source, ByteBuf buffer, long descriptor, long allowed) {
        ByteBuf frame = openFrame(Frame.HEADER_SIZE);
        if (frame == null) {
            return false;
        }
        int index = source.index();
        int room = credits.nextSlotSize() - frame.writerIndex();
        int length = (int) Math.min(Math.min(room, source.remaining()), allowed);
        limitedBySlots |= length == room && !credits.isNextSlotLarge();
        source.skip(length);
        finishFrame(frame, 0, length, credits.bytesUsed());
        credits.useBytes(length);

        link.send(frame, buffer, index, length, descriptor);
        return true;
    }

    private boolean copy(Source source, long allowed) throws IOException {
        int slotSize = credits.nextSlotSize();
        // The turn's first frame is sent at once, so it needs no room to merge later flushes.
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
            limitedBySlots |= end == slotSize && !credits.isNextSlotLarge();
            sendOpenFrame();
        }
        return end > start;
    }

    /** Returns the open frame, starting one if need be. Returns null if the link has no send buffer for now. */
    private @Nullable ByteBuf openFrame(int wantedCapacity) {
        ByteBuf frame = open;
        if (frame == null) {
            frame = link.newFrame(wantedCapacity);
            open = frame == null ? null : frame.writerIndex(Frame.HEADER_SIZE);
        }
        return frame;
    }

    /**
     * Sends the control state to the peer, in the open frame or else in an empty one. Returns false if that must wait
     * for a credit or a completion.
     */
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
            finishFrame(frame, 0, 0, NOT_IN_PLACE);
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
        finishFrame(frame, Frame.NOTE, 0, NOT_IN_PLACE);
        link.send(frame);
        return true;
    }

    @Override
    public boolean tryReserveSend() {
        sendOpenFrame();
        if (sends - finishedSends == queueDepth) {
            return false;
        }
        countSend(NOT_IN_PLACE);
        return true;
    }

    /** Completes a frame's header and accounts for its send. The tail is the payload that is sent in place. */
    private void finishFrame(ByteBuf frame, int flags, int tailLength, long tailOffset) {
        int length = frame.writerIndex() - Frame.HEADER_SIZE + tailLength;
        int controlFlags = headerWriter.announce(frame, credits.bytesUsed() + tailLength);
        frame.setShort(Frame.FLAGS, flags | controlFlags | (limitedBySlots ? Frame.SHORT : 0));
        frame.setInt(Frame.LENGTH, length);
        open = null;
        limitedBySlots = false;
        sentThisTurn |= length > 0;
        credits.useSlot();
        countSend(tailOffset);
        counters.onFrameSent((flags & Frame.NOTE) == 0 ? length - tailLength : 0, tailLength);
    }

    private void countSend(long tailOffset) {
        inPlaceOffsets[sends++ & (Frame.MAX_SLOTS - 1)] = tailOffset;
        unfinishedInPlace += tailOffset == NOT_IN_PLACE ? 0 : 1;
    }

    /**
     * Tells whether a new frame may be started. The last slot credit is kept for a frame that grants the peer slots, so
     * that the two ends cannot both run out. The send queue is checked separately, because a credit can come back
     * before the completion of the send that earned it.
     */
    private boolean canSend() {
        int slots = credits.slots();
        return (slots > 1 || (slots == 1 && headerWriter.returnsCredits())) && sends - finishedSends < queueDepth;
    }

    void onSent() {
        unfinishedInPlace -= inPlaceOffsets[finishedSends++ & (Frame.MAX_SLOTS - 1)] == NOT_IN_PLACE ? 0 : 1;
    }

    /**
     * Returns the stream offset up to which the writer's buffers are no longer needed: that of the oldest unfinished
     * in-place send, or else all that has been taken.
     */
    long releasedBytes() {
        for (int send = finishedSends; unfinishedInPlace > 0; send++) {
            long offset = inPlaceOffsets[send & (Frame.MAX_SLOTS - 1)];
            if (offset != NOT_IN_PLACE) {
                return offset;
            }
        }
        return takenBytes();
    }

    long takenBytes() {
        return credits.bytesUsed() + (backlog == null ? 0 : backlog.size());
    }

    /** Tells whether bytes that were offered are waiting for credit. */
    boolean isStalled() {
        return stalled || backlog != null;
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

    /** Forgets the open frame without releasing it, since {@link Link#close} does that. */
    void dropOpenFrame() {
        open = null;
    }
}
