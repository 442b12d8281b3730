package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One end of a flow-controlled byte stream over a {@link Link}. Only the connection's event loop uses it.
 *
 * <p>The stream never calls the application. Its owner passes it the link's events and the application's writes, and
 * then asks what has changed. After any such call the owner must call {@link #endTurn} before its loop sleeps. Credits
 * and later writes are held back until then, so that a reply can carry the credits and small writes can share a frame.
 */
public final class Stream {
    /** The fewest small buffers that a stream can work with: the minimum of slots, and one to send from. */
    public static final int MIN_BUFFERS = Frame.MIN_SLOTS + 1;

    /** The most that {@link #writeLast} copies. The peer chooses its window, and must not choose what we allocate. */
    public static final int MAX_LAST_BYTES = 4 << 20;

    private static final long SHRINK_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private enum State {
        CONNECTING,
        OPEN,
        /** An orderly close: waits for the peer to acknowledge our FIN. */
        CLOSING,
        /** The end of an orderly close: waits for the unfinished sends, which carry the last receipt. */
        FINISHING,
        /** A close without FIN: waits only for the unfinished sends. */
        ABORTING,
        /** The link is closed. The inbox may still hold bytes. */
        ENDED
    }

    private final Link link;
    private final Sink sink;
    private final Geometry geometry;
    private final StreamCounters counters;
    private final Slots slots;
    private final Inbox inbox;
    private final Credits credits = new Credits();
    private final Sender sender;
    private final Liveness liveness = new Liveness();
    private final ControlFlags control = new ControlFlags();
    private final Receipts receipts = new Receipts();

    private State state = State.CONNECTING;

    private boolean writable = true;
    /** Whether the output has been shut down. FIN follows once the backlog has been sent. */
    private boolean finWanted;

    private long closeDeadlineNanos;
    private long lastShrinkNanos;
    private @Nullable IOException failure;
    private @Nullable NoteHandler noteHandler;
    private @Nullable ExitNotice exit;
    private boolean writerHasMore;

    public Stream(Link link, Sink sink, Geometry geometry, int window, StreamCounters counters) {
        this.link = link;
        this.sink = sink;
        this.geometry = geometry;
        this.counters = counters;
        slots = new Slots(link, geometry);
        inbox = new Inbox(window);
        sender = new Sender(link, credits, new FrameHeaderWriter(), counters, geometry.queueDepth());
    }

    /**
     * Sets the handler of incoming notes. Call this before {@link #open}, so that the hello offers one-sided access.
     */
    public void setNoteHandler(NoteHandler handler) {
        noteHandler = handler;
    }

    /** Returns the means to send notes and one-sided operations among the bytes. It is valid until the stream ends. */
    public SendInterleaver interleaver() {
        return sender;
    }

    /** Posts the first receives and returns the hello that announces them, or null if there is no memory for them. */
    public @Nullable Hello open() {
        int count = slots.open();
        return count == 0
                ? null
                : new Hello(
                        Hello.MIN_VERSION,
                        Hello.MAX_VERSION,
                        geometry.smallSlotSize(),
                        geometry.largeSlotSize(),
                        count,
                        inbox.window(),
                        Hello.RECEIPTS | (noteHandler == null ? 0 : Hello.ONE_SIDED));
    }

    /** Opens the stream with the credits in the peer's hello. The link must deliver no frame before this. */
    public void onConnected(Hello peer, long nowNanos) {
        credits.open(peer);
        receipts.open(peer);
        lastShrinkNanos = nowNanos;
        state = State.OPEN;
    }

    /** Handles a received frame, and takes ownership of its buffer. An invalid frame ends the stream. */
    public void onFrame(ByteBuf frame) {
        counters.onFrameReceived();
        liveness.onHeard();
        slots.recycleSpent();
        boolean lent;
        try {
            int length = readHeader(frame);
            lent = length > 0 && inbox.admit(length) && keepPayload(frame, length);
        } catch (ProtocolException e) {
            frame.release();
            end(CloseReason.PROTOCOL_ERROR, e);
            return;
        } catch (RuntimeException | Error e) {
            frame.release();
            end(CloseReason.ABORTED, new IOException("cannot allocate a buffer for received bytes", e));
            return;
        }
        if (lent) {
            slots.replenish();
        } else {
            slots.onSpent(frame);
        }
    }

    /** Checks a header, acts on it, and returns how many bytes of the stream follow it. */
    private int readHeader(ByteBuf frame) throws ProtocolException {
        int length = frame.writerIndex() - Frame.HEADER_SIZE;
        long limitAndLength = length < 0 ? 0 : frame.getLong(Frame.BYTE_LIMIT);
        if ((int) limitAndLength != length) {
            throw new ProtocolException("the peer sent a frame of " + frame.writerIndex() + " bytes that is "
                    + (length < 0 ? "shorter than a header" : "not as long as its header says"));
        }
        long flagsAndSlots = frame.getLong(Frame.FLAGS);
        int flags = Frame.high(flagsAndSlots) >>> Short.SIZE;
        if ((flags & ~(Frame.KNOWN_FLAGS | (receipts.areExchanged() ? Frame.RECEIPT_FLAGS : 0))) != 0) {
            throw new ProtocolException("the peer sent unknown flags 0x" + Integer.toHexString(flags));
        }
        Note note = (flags & Frame.NOTE) == 0 ? null : Note.read(frame, length);
        if ((note == null ? length : note.cost()) > 0 && hasPeerFinished()) {
            throw new ProtocolException("the peer sent data after its FIN");
        }
        control.check(flags);
        slots.use(frame.writerIndex(), (flags & Frame.SHORT) != 0, inbox.window());
        credits.update(flags, Frame.high(flagsAndSlots), (int) flagsAndSlots, Frame.high(limitAndLength));
        receipts.onFrame(flags, length, credits.slots());
        control.onFrame(flags);
        return note == null ? length : readNote(note);
    }

    /** Passes a note to its handler. Returns 0, since a note holds no bytes of the stream. */
    private int readNote(Note note) throws ProtocolException {
        if (noteHandler == null) {
            throw new ProtocolException("the peer sent a note, which this end did not offer to take");
        }
        Object event = noteHandler.onNote(note);
        if (event != null) {
            inbox.addEvent(event, note.cost());
        }
        return 0;
    }

    /**
     * Puts a payload in the inbox, and returns true if the frame's buffer was lent rather than copied. Lending ties up
     * a whole slot's memory, so it is only for large payloads that will be read soon, and only if the slot can be
     * replaced.
     */
    private boolean keepPayload(ByteBuf frame, int length) {
        sender.onBytesArrived();
        if (length >= geometry.lendThreshold()
                && inbox.bufferCount() < geometry.queueDepth()
                && sink.isReading()
                && link.mayLend()
                && slots.replace()) {
            inbox.add(link.lend(frame.readerIndex(Frame.HEADER_SIZE), sink.allocator()));
            counters.onBytesReceived(length, true);
            return true;
        }
        inbox.addCopy(frame, length, sink);
        counters.onBytesReceived(length, false);
        return false;
    }

    /**
     * Records the completion of the oldest unfinished send. Returns false if nothing was waiting for it, so that the
     * owner need neither look for changes nor end the turn.
     */
    public boolean onSent() {
        return sender.onSent() || state != State.OPEN || exit != null;
    }

    /** Records that the disconnect which is about to be reported is the peer's own doing, and not an error here. */
    public void onPeerGone() {
        if (state != State.ENDED) {
            control.onPeerGone();
        }
    }

    /**
     * Ends the stream because the link has disconnected. After the peer's FIN, its notice of an exit, or its
     * acknowledgement of our close, that is the normal end of a connection. Otherwise it is a reset.
     */
    public void onDisconnect(IOException cause) {
        if (cause instanceof ProtocolException) {
            end(CloseReason.PROTOCOL_ERROR, cause);
        } else if (state == State.ABORTING) {
            end(CloseReason.ABORTED, null);
        } else if (hasPeerFinished() || (state != State.OPEN && isFinAcknowledged())) {
            end(CloseReason.CLEAN, null);
        } else {
            end(CloseReason.RESET, cause);
        }
    }

    /** Takes as many bytes as there are credits for. The stream must be open for writing. */
    public void write(Source source) throws IOException {
        checkWritable();
        sender.write(source);
    }

    /**
     * Takes a small buffer whole, as a fast path. Returns false, and takes nothing, if the buffer must go through
     * {@link #write}. The caller keeps the buffer.
     */
    public boolean writeWhole(ByteBuf buffer) {
        return state == State.OPEN && writable && exit == null && sender.writeWhole(buffer);
    }

    /**
     * Takes the last bytes before a close or a shutdown: as many as the peer's window has room for. Those that have no
     * slot credit yet are copied and sent later. No write may follow.
     */
    public void writeLast(Source source) throws IOException {
        checkWritable();
        writable = false;
        sender.writeLast(source);
    }

    private void checkWritable() {
        if (state != State.OPEN || !writable) {
            throw new IllegalStateException("not open for writing");
        }
    }

    /** Sends the merged writes and any credits or flags that are due, and finishes a close that is complete. */
    public void endTurn() {
        if (state == State.CONNECTING || state == State.ENDED) {
            return;
        }
        slots.recycleSpent();
        boolean maySend = state == State.OPEN || state == State.CLOSING;
        if (maySend) {
            sender.sendBacklog();
            control.send(finWanted && !sender.hasBacklog() ? Frame.FIN : 0);
        }
        sender.sendOpenFrame();
        if (exit != null && state == State.OPEN) {
            exit.update(hasMoreToSend());
        }
        while (maySend && owesFrame() && sender.sendControl()) {
            // The loop's condition does the sending.
        }
        sender.startTurn();
        if (state == State.CLOSING && isFinAcknowledged()) {
            state = State.FINISHING;
            if (receipts.isOwed()) {
                sender.sendControl(); // Without it the peer could not tell that its last bytes have arrived.
            }
        }
        if ((state == State.FINISHING || state == State.ABORTING) && sender.isIdle()) {
            finishClose();
        }
    }

    /** Ends a close, because it is complete or its time is up. */
    private void finishClose() {
        switch (state) {
            case CLOSING ->
                end(CloseReason.TIMED_OUT, new SocketException("the peer did not acknowledge the close in time"));
            case FINISHING -> end(CloseReason.CLEAN, null);
            default -> end(CloseReason.ABORTED, null);
        }
    }

    /**
     * Prepares for this process to exit, if the peer can understand that; see {@link ExitNotice}. From now on, call this
     * before each {@link #endTurn}.
     *
     * @param writerHasMore whether the writer has flushed bytes that the stream has not taken
     */
    public void announceExit(boolean writerHasMore) {
        this.writerHasMore = writerHasMore;
        if (state == State.OPEN && exit == null && receipts.areExchanged()) {
            exit = new ExitNotice(control, receipts, takenBytes());
        }
    }

    private boolean hasMoreToSend() {
        return writerHasMore || sender.isStalled();
    }

    /** Tells whether waiting any longer after {@link #announceExit} would do nothing for the peer. */
    public boolean isReadyForExit() {
        return state == State.OPEN
                ? !hasMoreToSend() && !sender.hasOpenFrame() && (exit == null || exit.isDelivered())
                : state == State.CONNECTING || state == State.ENDED;
    }

    /** Tries to take a notice of an exit back, so that the disconnect which follows is a reset. */
    private void retractExit() {
        if (control.retract(Frame.EXITING) && state == State.OPEN) {
            sender.sendControl();
        }
    }

    /** Tells whether a frame must be sent even if there is no payload for it. */
    private boolean owesFrame() {
        return control.owesFrame()
                || slots.owesFrame()
                || credits.mustUseUpLargeSlots()
                || (inbox.owesFrame() && !hasPeerFinished());
    }

    /** Half-closes the stream: FIN follows the bytes already taken, at a later {@link #endTurn}. */
    public void shutdownOutput() {
        writable = false;
        finWanted = true;
    }

    /**
     * Starts an orderly close, which discards unread input. The link is closed when the peer has acknowledged our FIN,
     * and so has all our bytes, or at the deadline.
     */
    public void close(long deadlineNanos) {
        shutdownOutput();
        beginClose(State.CLOSING, deadlineNanos);
    }

    /**
     * Starts a close without FIN, so that the peer sees a reset. The link is closed when the sends under way have
     * finished, or at the deadline.
     */
    public void abort(long deadlineNanos) {
        control.cancel(Frame.FIN);
        retractExit();
        beginClose(State.ABORTING, deadlineNanos);
    }

    private void beginClose(State next, long deadlineNanos) {
        inbox.discard();
        if (state == State.CONNECTING) {
            terminate();
        } else if (state == State.OPEN) {
            state = next;
            closeDeadlineNanos = deadlineNanos;
        }
    }

    /** Closes the link at once, because the event loop is terminating or the connection was never established. */
    public void terminate() {
        reset(new SocketException("Connection closed with its event loop"));
    }

    /** Closes the link at once, without waiting for unfinished sends, and makes the cause the {@link #failure}. */
    public void reset(IOException cause) {
        end(CloseReason.ABORTED, cause);
    }

    /**
     * Runs the timers: liveness, the close deadline, and the return to small slots. The link must first deliver the
     * frames that have arrived, or a pause of our own loop would look like a silent peer.
     */
    public void tick(long nowNanos) {
        if (state == State.OPEN) {
            checkLiveness(nowNanos);
        } else if (state != State.CONNECTING && nowNanos - closeDeadlineNanos >= 0) {
            finishClose();
        }
        if (state == State.OPEN && nowNanos - lastShrinkNanos >= SHRINK_INTERVAL_NANOS) {
            lastShrinkNanos = nowNanos;
            slots.shrinkIfIdle();
        }
    }

    /** Returns how long after a {@link #tick} the next one can be skipped, provided that nothing else is called. */
    public long nanosUntilNextTick(long nowNanos) {
        return state == State.OPEN && !slots.wantsLarge() && !hasUnsent() ? liveness.nanosUntilDue(nowNanos) : 0;
    }

    /** Delays this end's liveness probes a little. The accepting end does so, so that only the client probes. */
    public void letPeerProbeFirst() {
        liveness.letPeerProbeFirst();
    }

    private void checkLiveness(long nowNanos) {
        Liveness.Verdict verdict = liveness.check(nowNanos);
        if (verdict == Liveness.Verdict.PROBE) {
            control.send(Frame.PROBE);
        } else if (verdict == Liveness.Verdict.DEAD) {
            long millis = TimeUnit.NANOSECONDS.toMillis(liveness.timeoutNanos());
            end(
                    CloseReason.TIMED_OUT,
                    new SocketException("Connection timed out: the peer has been silent for " + millis + " ms. Check"
                            + " its host and the network; RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS sets the time"));
        }
    }

    private void end(CloseReason reason, @Nullable IOException cause) {
        if (state == State.ENDED) {
            return;
        }
        if (state != State.CONNECTING) {
            counters.onClosed(reason);
        }
        if (reason != CloseReason.CLEAN && reason != CloseReason.RESET) {
            retractExit();
        }
        state = State.ENDED;
        failure = cause;
        sender.dropOpenFrame();
        slots.close();
        link.close();
    }

    public void setLivenessTimeout(long timeoutNanos) {
        liveness.setTimeout(timeoutNanos);
    }

    /** Returns the received bytes. Call {@link #endTurn} after taking any, so that the peer gets its credit back. */
    public Inbox inbox() {
        return inbox;
    }

    /** Returns how many more bytes the peer's window has room for, regardless of slot credits. */
    public long byteCredit() {
        return credits.bytes();
    }

    /**
     * Returns how many written bytes no longer need their buffers: copied, or sent in place and finished. Once the exit
     * is announced, the peer must have confirmed them too.
     */
    public long releasedBytes() {
        return exit == null
                ? sender.releasedBytes()
                : Math.min(
                        sender.releasedBytes(), exit.safeBytes(takenBytes(), hasMoreToSend() || state != State.OPEN));
    }

    /**
     * Returns how many of the bytes taken are known to have reached the peer's process. A peer that sends no receipts
     * is taken to have them all if the stream has ended in good order.
     */
    public long confirmedBytes() {
        boolean all = isFinAcknowledged() || (!receipts.areExchanged() && hasEnded() && failure == null);
        return all ? takenBytes() : receipts.bytesConfirmed();
    }

    /** Returns how many bytes have been taken from the writer. */
    public long takenBytes() {
        return sender.takenBytes();
    }

    /** Tells whether the next small write would start a merged frame. */
    public boolean wouldStartMerging() {
        return sender.hasSentThisTurn() && !sender.hasOpenFrame();
    }

    /** Tells whether a write would start a frame, and leave hardly a slot credit for another. */
    public boolean isShortOfSlots() {
        return credits.slots() < Frame.MIN_SLOTS && !sender.hasOpenFrame();
    }

    /** Tells whether merged bytes, credits or flags are waiting for {@link #endTurn} to send them. */
    public boolean hasUnsent() {
        return state != State.ENDED
                && (sender.hasOpenFrame() || owesFrame() || (finWanted && !control.hasSent(Frame.FIN)));
    }

    /** Tells whether the peer's FIN has arrived: the inbox holds the last of its bytes. */
    public boolean hasPeerFinished() {
        return control.hasReceived(Frame.FIN);
    }

    private boolean isFinAcknowledged() {
        return control.hasReceived(Frame.FIN_ACK);
    }

    /** Tells whether the link is closed. */
    public boolean hasEnded() {
        return state == State.ENDED;
    }

    /**
     * Returns the error that ended the stream, or null if it has not ended or ended without one. An error takes
     * precedence over {@link #hasPeerFinished}.
     */
    public @Nullable IOException failure() {
        return failure;
    }

    /** Puts the current credits and the pending flags into each outgoing frame, and marks them as sent. */
    private final class FrameHeaderWriter implements Sender.HeaderWriter {
        @Override
        public boolean returnsCredits() {
            slots.recycleSpent();
            return slots.hasUnannounced();
        }

        @Override
        public void writeHeader(ByteBuf frame, int flags, int length, long endOffset) {
            if (exit != null && endOffset > receipts.bytesSent()) {
                exit.beforePayload();
            }
            int due = slots.announce() | receipts.announce(endOffset) | control.announce();
            Frame.writeHeader(frame, flags | due, slots.limit(), slots.largeSlotBits(), inbox.announce(), length);
        }
    }
}
