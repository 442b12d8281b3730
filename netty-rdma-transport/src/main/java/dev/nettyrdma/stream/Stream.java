package dev.nettyrdma.stream;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One end of a flow-controlled byte stream over a {@link Link}, or over one after another if it {@linkplain Moves moves}. Only the connection's event loop uses it.
 *
 * <p>The stream never calls the application. Its owner passes the link's events to its {@link Leg} and the application's writes to it, and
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

    private final Sink sink;
    private final StreamCounters counters;
    private final Inbox inbox;
    private final Liveness liveness = new Liveness();
    private final ControlFlags control = new ControlFlags();

    /** The leg that the stream is on, or is moving to. */
    private Leg leg;

    private @Nullable Moves moves;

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
        this.sink = sink;
        this.counters = counters;
        inbox = new Inbox(window);
        leg = newLeg(link, geometry);
        leg.live = true;
    }

    /**
     * Sets the handler of incoming notes. Call this before {@link Leg#open}, so that the hello offers one-sided access.
     */
    public void setNoteHandler(NoteHandler handler) {
        noteHandler = handler;
    }

    /** Returns the means to send notes and one-sided operations among the bytes. It is valid until the stream ends. */
    public SendInterleaver interleaver() {
        return leg.sender;
    }

    /** Returns the leg that the stream is on, to which its link's events go. */
    public Leg leg() {
        return leg;
    }

    /** Returns the feature bits that the stream itself puts in a hello. */
    int features() {
        return Hello.RECEIPTS | (noteHandler == null ? 0 : Hello.ONE_SIDED);
    }

    /** Opens the stream with the credits in the peer's hello. The link must deliver no frame before this. */
    public void onConnected(Hello peer, long nowNanos) {
        leg.onConnected(peer);
        lastShrinkNanos = nowNanos;
        state = State.OPEN;
    }

    /** Lets the stream move to other links, as both hellos must have agreed. Call this before anything is sent or received. */
    public Moves allowMoves(boolean isClient, Moves.Owner owner) {
        Moves allowed = new Moves(this, leg, new Retained(sink), isClient, owner);
        moves = allowed;
        return allowed;
    }

    /** Takes a frame whose leg has checked it. Returns true if its buffer was lent to the reader. */
    boolean onFrame(Leg from, ByteBuf frame, int flags) throws ProtocolException {
        counters.onFrameReceived();
        int length = frame.writerIndex() - Frame.HEADER_SIZE;
        if (from == leg) {
            liveness.onHeard();
        }
        if ((flags & Frame.ASIDE) != 0 && length > 0) {
            requireNonNull(moves).onMessage(from, ByteBufUtil.getBytes(frame, Frame.HEADER_SIZE, length));
        }
        if ((flags & Frame.ASIDE) != 0 || !from.live) {
            return false;
        }
        Note note = (flags & Frame.NOTE) == 0 ? null : Note.read(frame, length);
        if ((note == null ? length : note.cost()) > 0 && hasPeerFinished()) {
            throw new ProtocolException("the peer sent data after its FIN");
        }
        control.check(flags);
        leg.credits.updateBytes(frame.getInt(Frame.BYTE_LIMIT));
        leg.receipts.confirmBytes(length);
        if (moves != null) {
            moves.retained.confirm(leg.receipts.bytesConfirmed());
        }
        control.onFrame(flags);
        if (note != null) {
            readNote(note);
            return false;
        }
        return length > 0 && inbox.admit(length) && keepPayload(frame, length);
    }

    /** Passes a note to its handler. */
    private void readNote(Note note) throws ProtocolException {
        if (noteHandler == null) {
            throw new ProtocolException("the peer sent a note, which this end did not offer to take");
        }
        Object event = noteHandler.onNote(note);
        if (event != null) {
            inbox.addEvent(event, note.cost());
        }
    }

    /**
     * Puts a payload in the inbox, and returns true if the frame's buffer was lent rather than copied. Lending ties up
     * a whole slot's memory, so it is only for large payloads that will be read soon, and only if the slot can be
     * replaced.
     */
    private boolean keepPayload(ByteBuf frame, int length) {
        leg.sender.onBytesArrived();
        if (length >= leg.geometry.lendThreshold()
                && inbox.bufferCount() < leg.geometry.queueDepth()
                && sink.isReading()
                && leg.link.mayLend()
                && leg.slots.replace()) {
            inbox.add(leg.link.lend(frame.readerIndex(Frame.HEADER_SIZE), sink.allocator()));
            counters.onBytesReceived(length, true);
            return true;
        }
        inbox.addCopy(frame, length, sink);
        counters.onBytesReceived(length, false);
        return false;
    }

    /** Tells whether each completion of a send calls for a turn, whatever the sender says. */
    boolean awaitsEverySend() {
        return state != State.OPEN || exit != null;
    }

    void onDisconnect(Leg from, IOException cause, boolean byPeer) {
        if (state == State.ENDED || (moves != null && moves.survives(from, cause, byPeer))) {
            return;
        }
        if (byPeer) {
            control.onPeerGone();
        }
        endByDisconnect(cause);
    }

    /**
     * Ends the stream because it has lost its link for good. After the peer's FIN, its notice of an exit, or its
     * acknowledgement of our close, that is the normal end of a connection. Otherwise it is a reset.
     */
    void endByDisconnect(IOException cause) {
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
        leg.sender.write(source);
    }

    /**
     * Takes a small buffer whole, as a fast path. Returns false, and takes nothing, if the buffer must go through
     * {@link #write}. The caller keeps the buffer.
     */
    public boolean writeWhole(ByteBuf buffer) {
        return state == State.OPEN && writable && exit == null && leg.sender.writeWhole(buffer);
    }

    /**
     * Takes the last bytes before a close or a shutdown: as many as the peer's window has room for. Those that have no
     * slot credit yet are copied and sent later. No write may follow.
     */
    public void writeLast(Source source) throws IOException {
        checkWritable();
        writable = false;
        leg.sender.writeLast(source);
    }

    private void checkWritable() {
        if (state != State.OPEN || !writable) {
            throw new IllegalStateException("not open for writing");
        }
    }

    /** Sends the merged writes and any credits or flags that are due, and finishes a close that is complete. */
    public void endTurn() {
        if (moves != null && state != State.ENDED) {
            moves.endTurn();
        }
        if (state == State.CONNECTING || state == State.ENDED) {
            return;
        }
        if (leg.live) {
            sendWhatIsDue(leg.sender);
        }
        if (state == State.CLOSING && isFinAcknowledged()) {
            state = State.FINISHING;
            if (leg.receipts.isOwed()) {
                leg.sender.sendControl(); // Without it the peer could not tell that its last bytes have arrived.
            }
        }
        if (!maySend()) {
            announceEnd();
            if (leg.sender.isIdle()) {
                finishClose();
            }
        }
    }

    private void sendWhatIsDue(Sender sender) {
        leg.slots.recycleSpent();
        boolean maySend = maySend();
        if (maySend) {
            sender.sendBacklog();
            int last = state == State.CLOSING && moves != null ? Frame.FIN | Frame.FINAL : Frame.FIN;
            control.send(finWanted && !sender.hasBacklog() ? last : 0);
        }
        sender.sendOpenFrame();
        if (exit != null && state == State.OPEN) {
            exit.update(hasMoreToSend());
        }
        if (moves != null && moves.needsReceipt()) {
            control.send(Frame.PROBE);
        }
        while (maySend && owesFrame() && sender.sendControl()) {
            // The loop's condition does the sending.
        }
        sender.startTurn();
    }

    /** Tries to tell the peer of a movable stream that the disconnect which follows is meant, so that it waits for no move. */
    private void announceEnd() {
        if (moves != null && leg.live && !control.hasSent(Frame.FINAL)) {
            control.send(Frame.FINAL);
            leg.sender.sendLastControl();
        }
    }

    /** Tells whether the stream is open, or is closing and still has bytes or flags to deliver. */
    boolean maySend() {
        return state == State.OPEN || state == State.CLOSING;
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
        if (state == State.OPEN && exit == null && leg.receipts.areExchanged()) {
            exit = new ExitNotice(control, leg.receipts, takenBytes());
        }
    }

    private boolean hasMoreToSend() {
        return writerHasMore || !leg.live || leg.sender.isStalled();
    }

    /** Tells whether waiting any longer after {@link #announceExit} would do nothing for the peer. */
    public boolean isReadyForExit() {
        return state == State.OPEN
                ? !hasMoreToSend() && !leg.sender.hasOpenFrame() && (exit == null || exit.isDelivered())
                : state == State.CONNECTING || state == State.ENDED;
    }

    /** Tries to take a notice of an exit back, so that the disconnect which follows is a reset. */
    private void retractExit() {
        if (control.retract(Frame.EXITING) && state == State.OPEN && leg.live) {
            leg.sender.sendControl();
        }
    }

    /** Tells whether a frame must be sent even if there is no payload for it. */
    private boolean owesFrame() {
        return control.owesFrame() || leg.owesFrame() || (inbox.owesFrame() && !hasPeerFinished());
    }

    /**
     * Copies what is being kept for a move from buffers that the writer still has, so that their writes wait only for the
     * sends. This must be called before any write is given up.
     */
    public void letGoOfSharedBuffers() {
        if (moves != null) {
            moves.retained.copyShared();
        }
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
            if (!leg.isClosed()) {
                checkLiveness(nowNanos); // How long to wait for another link is for the owner of the moves to say.
            }
        } else if (state != State.CONNECTING && nowNanos - closeDeadlineNanos >= 0) {
            finishClose();
        }
        if (state == State.OPEN && nowNanos - lastShrinkNanos >= SHRINK_INTERVAL_NANOS) {
            lastShrinkNanos = nowNanos;
            if (!leg.isClosed()) {
                leg.slots.shrinkIfIdle();
            }
            if (moves != null && moves.trim()) {
                control.send(Frame.PROBE);
            }
        }
    }

    /** Returns how long after a {@link #tick} the next one can be skipped, provided that nothing else is called. */
    public long nanosUntilNextTick(long nowNanos) {
        boolean atRest = state == State.OPEN && !leg.slots.wantsLarge() && !hasUnsent();
        return atRest && (moves == null || moves.isAtRest()) ? liveness.nanosUntilDue(nowNanos) : 0;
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

    void end(CloseReason reason, @Nullable IOException cause) {
        if (state == State.ENDED) {
            return;
        }
        if (state != State.CONNECTING) {
            counters.onClosed(reason);
        }
        if (reason != CloseReason.CLEAN && reason != CloseReason.RESET) {
            control.cancel(Frame.FIN);
            retractExit();
            announceEnd();
        }
        state = State.ENDED;
        failure = cause;
        if (moves != null) {
            moves.close();
        } else {
            leg.close();
        }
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
        return leg.credits.bytes();
    }

    /**
     * Returns how many written bytes no longer need their buffers: copied, or sent in place and finished. Once the exit
     * is announced, the peer must have confirmed them too.
     */
    public long releasedBytes() {
        long released = moves == null ? leg.sender.releasedBytes() : moves.releasedBytes();
        return exit == null
                ? released
                : Math.min(released, exit.safeBytes(takenBytes(), hasMoreToSend() || state != State.OPEN));
    }

    /**
     * Returns how many of the bytes taken are known to have reached the peer's process. A peer that sends no receipts
     * is taken to have them all if the stream has ended in good order.
     */
    public long confirmedBytes() {
        boolean all = isFinAcknowledged() || (!leg.receipts.areExchanged() && hasEnded() && failure == null);
        return all ? takenBytes() : moves == null ? leg.receipts.bytesConfirmed() : moves.retained.confirmedBytes();
    }

    /** Returns how many bytes have been taken from the writer. */
    public long takenBytes() {
        return leg.sender.takenBytes();
    }

    /** Tells whether the next small write would start a merged frame. */
    public boolean wouldStartMerging() {
        return leg.live && leg.sender.hasSentThisTurn() && !leg.sender.hasOpenFrame();
    }

    /** Tells whether a write would start a frame, and leave hardly a slot credit for another. */
    public boolean isShortOfSlots() {
        return leg.live && leg.credits.slots() < Frame.MIN_SLOTS && !leg.sender.hasOpenFrame();
    }

    /** Tells whether merged bytes, credits or flags are waiting for {@link #endTurn} to send them. */
    public boolean hasUnsent() {
        return state != State.ENDED
                && leg.live
                && (leg.sender.hasOpenFrame() || owesFrame() || (finWanted && !control.hasSent(Frame.FIN)));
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

    /** Returns the flags that the next frame of the stream carries, and marks them as sent. */
    int announceFlags(boolean hasPayload) {
        if (exit != null && hasPayload) {
            exit.beforePayload();
        }
        return control.announce();
    }

    ControlFlags control() {
        return control;
    }

    Leg newLeg(Link link, Geometry geometry) {
        return new Leg(this, link, geometry, counters);
    }

    void setLeg(Leg next) {
        leg = next;
    }

    /** Notes that the present leg has become live. */
    void onMoved() {
        liveness.onHeard();
        control.onMove();
        if (exit != null) {
            exit.onMove(leg.receipts);
        }
    }
}
