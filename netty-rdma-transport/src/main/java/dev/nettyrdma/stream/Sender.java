package dev.nettyrdma.stream;

import static dev.nettyrdma.stream.OpenFrame.NOT_IN_PLACE;
import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a {@link Stream} on one {@link Leg}. It packs the outgoing bytes into frames, as far as the credits and the link's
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

    /** Where the bytes are kept once they are sent, or null if the stream cannot move. */
    private @Nullable Retained retained;

    private Mode mode = Mode.SENDING;

    /** What becomes of the writer's bytes. */
    private enum Mode {
        SENDING,
        /** They wait until the bytes that the peer has missed have been sent again. */
        RESENDING,
        /** They wait, since the link does not carry the stream. */
        HELD,
        /** The link is closed. */
        STOPPED
    }
    /** Whether a frame with a payload has been sent in this turn, after which further writes are merged. */
    private boolean sentThisTurn;
    /** Whether bytes have arrived since the last were sent. */
    private boolean replying;

    /** Whether the next frame is to have {@link Frame#SHORT}. */
    private boolean limitedBySlots;
    /** Whether the next frame is to ask for a receipt, because a write cannot complete without one. */
    private boolean awaitsReceipt;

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
        if (mode != Mode.SENDING && !resend()) {
            stalled = source.hasData();
            return;
        }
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

    /** Sends as much as it can of what the peer has missed, and returns true if the writer's bytes may follow. */
    private boolean resend() {
        if (mode == Mode.RESENDING) {
            Retained missed = requireNonNull(retained);
            boolean writerStalled = stalled;
            try {
                takeAll(missed);
            } catch (IOException e) {
                throw new AssertionError("retained bytes are in no file", e);
            }
            sendOpenFrame();
            stalled = writerStalled;
            mode = missed.hasData() ? Mode.RESENDING : Mode.SENDING;
        }
        return mode == Mode.SENDING;
    }

    private void takeAll(Source source) throws IOException {
        boolean wasStalled = stalled;
        stalled = false;
        while (source.hasData()) {
            long allowed = allowedBytes();
            if (allowed == 0 || (!frame.isOpen() && !(canSend() && canKeepMore()))) {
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
        if (mode != Mode.SENDING || length == 0 || length > allowedBytes() || link.canSendInPlace(buffer, replying)) {
            return false;
        }
        int slotSize = credits.nextSlotSize();
        int size = Frame.HEADER_SIZE + length;
        boolean isOpen =
                frame.isOpen() || (!sentThisTurn && size < slotSize && canSend() && canKeepMore() && openFrame(size));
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
        return mode == Mode.RESENDING ? credits.bytes() : Math.clamp(fence - credits.bytesUsed(), 0, credits.bytes());
    }

    private boolean canKeepMore() {
        return retained == null || mode == Mode.RESENDING || !retained.isFull();
    }

    private long bytesToResend() {
        return retained == null ? 0 : retained.unsentBytes();
    }

    /**
     * Takes all the bytes that have byte credit, and copies those that cannot be sent yet into a {@link Backlog}. A
     * socket's send buffer would have taken them, so applications expect a close right after a flush to lose nothing.
     */
    void writeLast(Source source) throws IOException {
        write(source);
        long allowed = Math.min(fence - credits.bytesUsed(), credits.bytes()) - bytesToResend();
        if (source.hasData() && allowed > 0) {
            Backlog rest = new Backlog();
            backlog = rest;
            rest.fill(source, allowed);
        }
    }

    /** Sends the bytes that have been taken from the writer and have had to wait. */
    void sendBacklog() {
        if (resend() && backlog != null) {
            try {
                write(backlog);
            } catch (IOException e) {
                throw new AssertionError("a backlog reads no file", e);
            }
            backlog = backlog.hasData() ? backlog : null;
        }
    }

    /** Tells whether bytes that were taken have yet to be sent, or may have to be sent again. */
    boolean hasBacklog() {
        return backlog != null || mode == Mode.RESENDING || mode == Mode.HELD;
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
        boolean shared = retained != null && !source.isGivenAway();
        frame.attach(buffer, source.index(), length, descriptor, credits.bytesUsed());
        if (retained != null) {
            frame.keepCopiedBytes(retained);
            retained.add(buffer, source.index(), length, shared);
            awaitsReceipt |= shared && length == source.remaining();
        }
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
        // When memory is short, the link's only send buffer may be a frame that is being kept.
        boolean opened = frame.open(wantedCapacity)
                || (retained != null && isIdle() && retained.copyAll() && frame.open(wantedCapacity));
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

    /** Sends the control state in a frame after which nothing will be sent, and which may therefore take the last slot. */
    void sendLastControl() {
        if (frame.isOpen() || (credits.slots() > 0 && hasRoomInQueue() && frame.open(Frame.HEADER_SIZE))) {
            sendOpenFrame();
        }
    }

    /** Sends a frame that is {@linkplain Frame#ASIDE set aside}. Returns false if that must wait for a credit or a completion. */
    boolean sendAside(byte[] message) {
        sendOpenFrame();
        if (!canSend() || !openFrame(Frame.HEADER_SIZE + message.length)) {
            return false;
        }
        frame.buffer().writeBytes(message);
        sendFrame(Frame.ASIDE);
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
        if (mode != Mode.SENDING
                || !canSend()
                || credits.bytes() < note.cost()
                || !openFrame(Frame.HEADER_SIZE + Note.SIZE)) {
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
        if (mode != Mode.SENDING || !hasRoomInQueue()) {
            return false;
        }
        countSend(NOT_IN_PLACE);
        return true;
    }

    /** Completes the open frame's header, accounts for the frame, and sends it. */
    private void sendFrame(int flags) {
        int length = frame.size() - Frame.HEADER_SIZE;
        int inPlace = frame.attachedBytes();
        boolean hasNewBytes = flags == 0 && mode == Mode.SENDING;

        int asks = (limitedBySlots ? Frame.SHORT : 0) | (awaitsReceipt ? Frame.PROBE : 0);
        headerWriter.writeHeader(frame.buffer(), flags | asks, length, credits.bytesUsed());
        limitedBySlots = false;
        awaitsReceipt = false;
        sentThisTurn |= length > 0 && flags != Frame.ASIDE;
        replying &= length == 0;
        credits.useSlot();
        countSend(frame.inPlaceOffset());
        counters.onFrameSent(hasNewBytes ? length - inPlace : 0, inPlace);
        frame.send(hasNewBytes ? retained : null);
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
        boolean hasRoom = sends - finishedSends < queueDepth && mode != Mode.STOPPED;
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
        return credits.bytesUsed() + bytesToResend() + (backlog == null ? 0 : backlog.size());
    }

    /** Tells whether bytes that were offered are waiting for credit. */
    boolean isStalled() {
        return stalled || hasBacklog();
    }

    boolean hasOpenFrame() {
        return frame.isOpen();
    }

    boolean hasSentThisTurn() {
        return sentThisTurn;
    }

    boolean isIdle() {
        return sends == finishedSends || mode == Mode.STOPPED;
    }

    /** Returns how many sends have finished. The number wraps. */
    int finishedSends() {
        return finishedSends;
    }

    /** Has the bytes kept from now on, until the peer confirms them. */
    void keepIn(Retained store) {
        retained = store;
    }

    /** Stops taking bytes, because the link does not carry the stream. What has been merged still goes into a frame. */
    void hold() {
        if (mode != Mode.STOPPED) {
            sendOpenFrame();
            mode = Mode.HELD;
        }
    }

    /** Continues the work of a sender that is being held, once {@link #resume} has been called. */
    void takeOver(Sender other) {
        if (other != this) {
            credits.takeBytesOver(other.credits);
            backlog = other.backlog;
            other.backlog = null;
            stalled = other.stalled;
        }
    }

    /** Carries the stream again, from the offset that {@link Retained#rewind} has been given. */
    void resume() {
        fence = NO_FENCE;
        // The peer has discarded whatever the unfinished sends have yet to read.
        Arrays.fill(inPlaceOffsets, NOT_IN_PLACE);
        unfinishedInPlace = 0;
        mode = bytesToResend() > 0 ? Mode.RESENDING : Mode.SENDING;
    }

    void onBytesArrived() {
        replying = true;
    }

    void startTurn() {
        sentThisTurn = false;
    }

    /** Sends nothing more, and forgets the open frame without releasing it, since {@link Link#close} does that. */
    void stop() {
        mode = Mode.STOPPED;
        frame.forget();
    }
}
