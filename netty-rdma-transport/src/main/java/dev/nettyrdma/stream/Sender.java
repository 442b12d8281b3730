package dev.nettyrdma.stream;

import static dev.nettyrdma.stream.OpenFrame.NOT_IN_PLACE;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a {@link Stream}. It packs the outgoing bytes into frames, as far as the credits and the link's
 * send queue allow, and tracks which of the writer's buffers are still being sent in place.
 */
final class Sender implements SendInterleaver {
    /** Fills in the header fields that the rest of the stream owns, since every frame carries all control state. */
    interface HeaderWriter {
        /** Tells whether the next frame grants the peer new slots. Only such a frame may use our last slot credit. */
        boolean returnsCredits();

        /**
         * Writes a frame's header, adding the credits for the peer and the flags that are due.
         *
         * @param endOffset the stream offset at which the frame's payload ends
         */
        void writeHeader(ByteBuf frame, int flags, int length, long endOffset);
    }

    private final Link link;
    private final Credits credits;
    private final HeaderWriter headerWriter;
    private final StreamCounters counters;
    private final int queueDepth;

    /**
     * A ring, indexed by send number. For each unfinished send it has the stream offset of the first byte that is sent
     * in place, or {@link OpenFrame#NOT_IN_PLACE}.
     */
    private final long[] inPlaceOffsets = new long[Frame.MAX_SLOTS];

    private int sends;
    private int finishedSends;
    private int unfinishedInPlace;

    /** The frame being filled. The next slot credit and an entry in the send queue are reserved for it. */
    private final OpenFrame frame;

    private @Nullable Backlog backlog;
    private long fence = NO_FENCE;
    /** Whether a frame with a payload has been sent in this turn, after which further writes are merged. */
    private boolean sentThisTurn;
    /** Whether bytes have arrived since the last were sent. */
    private boolean replying;

    /** Whether the next frame is to have {@link Frame#SHORT}. */
    private boolean limitedBySlots;
    /** Whether the last write had to leave bytes behind and wait. It lets each stall be counted once. */
    private boolean stalled;

    /** Whether something has had to wait for room in the send queue, or for a send buffer, since the last completion. */
    private boolean awaitsCompletion;

    Sender(Link link, Credits credits, HeaderWriter headerWriter, StreamCounters counters, int queueDepth) {
        this.link = link;
        this.credits = credits;
        this.headerWriter = headerWriter;
        this.counters = counters;
        this.queueDepth = queueDepth;
        frame = new OpenFrame(link);
    }

    /**
     * Takes as many bytes as the credits, the send queue and the fence allow. A turn's first frame is sent at once, for
     * latency. Later ones stay open to merge further writes until they are full, the writer stalls or the turn ends.
     */
    void write(Source source) throws IOException {
        try {
            takeAll(source);
        } finally {
            if (frame.attachedBytes() > 0) {
                sendOpenFrame();
            }
        }
        if (!sentThisTurn || stalled) {
            sendOpenFrame();
        }
    }

    private void takeAll(Source source) throws IOException {
        boolean wasStalled = stalled;
        stalled = false;
        while (source.hasData()) {
            long allowed = allowedBytes();
            if (allowed == 0 || (!frame.isOpen() && !canSend())) {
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
    }

    /**
     * Takes a small buffer whole, by copying, as a fast path. Returns false, and takes nothing, unless {@link #write}
     * would have put it in one frame: the turn's first, which is sent at once, or the open one.
     */
    boolean writeWhole(ByteBuf buffer) {
        int length = buffer.readableBytes();
        if (length == 0 || length > allowedBytes() || link.canSendInPlace(buffer, replying)) {
            return false;
        }
        int slotSize = credits.nextSlotSize();
        int size = Frame.HEADER_SIZE + length;
        boolean isOpen = frame.isOpen() || (!sentThisTurn && size < slotSize && canSend() && openFrame(size));
        if (!isOpen || length >= frame.roomToCopy(slotSize)) {
            return false;
        }
        // This copy stays bounds-checked: without the checks, the 64 B stream benchmark gained no more than its noise.
        frame.buffer().writeBytes(buffer, buffer.readerIndex(), length);
        credits.useBytes(length);
        if (!sentThisTurn) {
            sendFrame(0);
        }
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
     * Takes bytes from the source, in place if the link allows it and otherwise by copying, or sends the open frame to
     * make way for them. Returns false if it could do neither.
     */
    private boolean takeNext(Source source, long allowed) throws IOException {
        ByteBuf buffer = source.buffer();
        long descriptor =
                (buffer != null && link.canSendInPlace(buffer, replying)) ? link.register(buffer) : Link.REFUSED;
        // Reading a file runs the application's code, which could use another link while ranges are attached here.
        if (frame.attachedBytes() > 0 && (buffer == null || (descriptor != Link.REFUSED && !frame.canAttach()))) {
            sendOpenFrame();
            return true;
        }
        if (buffer == null || descriptor == Link.REFUSED) {
            return copy(source, allowed);
        }
        return attach(source, buffer, descriptor, allowed);
    }

    private boolean attach(Source source, ByteBuf buffer, long descriptor, long allowed) {
        if (!openFrame(Frame.HEADER_SIZE)) {
            return false;
        }
        int room = credits.nextSlotSize() - frame.size();
        int length = (int) Math.min(Math.min(room, source.remaining()), allowed);
        frame.attach(buffer, source.index(), length, descriptor, credits.bytesUsed());
        credits.useBytes(length);
        source.skip(length);
        if (length == room || frame.hasAllPieces()) {
            sendFullFrame();
        }
        return true;
    }

    private boolean copy(Source source, long allowed) throws IOException {
        int slotSize = credits.nextSlotSize();
        // The turn's first frame is sent at once, so it needs no room to merge later flushes.
        int payload = sentThisTurn ? slotSize : Math.min(slotSize, source.sizeHint());
        if (!openFrame(Math.min(slotSize, Frame.HEADER_SIZE + payload))) {
            return false;
        }
        ByteBuf target = frame.buffer();
        int start = target.writerIndex();
        int room = frame.roomToCopy(slotSize);
        try {
            source.copyTo(target, (int) Math.min(room, allowed));
        } finally {
            credits.useBytes(target.writerIndex() - start);
        }
        if (!frame.isOpen()) {
            return false; // A file region has run the application's code, and the stream has ended meanwhile.
        }
        int copied = target.writerIndex() - start;
        if (copied == room) {
            sendFullFrame();
        }
        return copied > 0;
    }

    /** Sends a frame that can take no more, and asks for large slots if it was a small one that set the limit. */
    private void sendFullFrame() {
        limitedBySlots |= frame.size() == credits.nextSlotSize() && !credits.isNextSlotLarge();
        sendOpenFrame();
    }

    private boolean openFrame(int wantedCapacity) {
        boolean opened = frame.open(wantedCapacity);
        awaitsCompletion |= !opened;
        return opened;
    }

    /**
     * Sends the control state to the peer, in the open frame or else in an empty one. Returns false if that must wait
     * for a credit or a completion.
     */
    boolean sendControl() {
        if (!frame.isOpen() && !(canSend() && openFrame(Frame.HEADER_SIZE))) {
            return false;
        }
        sendOpenFrame();
        return true;
    }

    void sendOpenFrame() {
        if (frame.isOpen()) {
            sendFrame(0);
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
        if (!canSend() || credits.bytes() < note.cost() || !openFrame(Frame.HEADER_SIZE + Note.SIZE)) {
            return false;
        }
        note.write(frame.buffer());
        credits.useForNotice(note.cost());
        sendFrame(Frame.NOTE);
        return true;
    }

    @Override
    public boolean tryReserveSend() {
        sendOpenFrame();
        if (!hasRoomInQueue()) {
            return false;
        }
        countSend(NOT_IN_PLACE);
        return true;
    }

    /** Completes the open frame's header, accounts for the frame, and sends it. */
    private void sendFrame(int flags) {
        int length = frame.size() - Frame.HEADER_SIZE;
        int inPlace = frame.attachedBytes();
        headerWriter.writeHeader(
                frame.buffer(), flags | (limitedBySlots ? Frame.SHORT : 0), length, credits.bytesUsed());
        limitedBySlots = false;
        sentThisTurn |= length > 0;
        replying &= length == 0;
        credits.useSlot();
        countSend(frame.inPlaceOffset());
        counters.onFrameSent((flags & Frame.NOTE) == 0 ? length - inPlace : 0, inPlace);
        frame.send();
    }

    private void countSend(long inPlaceOffset) {
        inPlaceOffsets[sends++ & (Frame.MAX_SLOTS - 1)] = inPlaceOffset;
        unfinishedInPlace += inPlaceOffset == NOT_IN_PLACE ? 0 : 1;
    }

    /**
     * Tells whether a new frame may be started. The last slot credit is kept for a frame that grants the peer slots, so
     * that the two ends cannot both run out. The send queue is checked separately, because a credit can come back
     * before the completion of the send that earned it.
     */
    private boolean canSend() {
        int slots = credits.slots();
        return (slots > 1 || (slots == 1 && headerWriter.returnsCredits())) && hasRoomInQueue();
    }

    private boolean hasRoomInQueue() {
        boolean hasRoom = sends - finishedSends < queueDepth;
        awaitsCompletion |= !hasRoom;
        return hasRoom;
    }

    /** Records the completion of the oldest send, and returns whether anything was waiting for it. */
    boolean onSent() {
        boolean inPlace = inPlaceOffsets[finishedSends++ & (Frame.MAX_SLOTS - 1)] != NOT_IN_PLACE;
        unfinishedInPlace -= inPlace ? 1 : 0;
        boolean awaited = inPlace || awaitsCompletion;
        awaitsCompletion = false;
        return awaited;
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
        return frame.isOpen();
    }

    boolean hasSentThisTurn() {
        return sentThisTurn;
    }

    boolean isIdle() {
        return sends == finishedSends;
    }

    void onBytesArrived() {
        replying = true;
    }

    void startTurn() {
        sentThisTurn = false;
    }

    /** Forgets the open frame without releasing it, since {@link Link#close} does that. */
    void dropOpenFrame() {
        frame.forget();
    }
}
