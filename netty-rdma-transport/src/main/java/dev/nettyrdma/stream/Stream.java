package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One end of a byte stream over a {@link Link}.
 *
 * <p>It never calls back into the application. Its owner feeds it events, asks what has changed, and calls {@link
 * #endTurn} some time after any other call, so that replies can carry the credits and small writes can merge.
 */
public final class Stream {
    /** The fewest small buffers that a stream can work with: its slots, and one to send from. */
    public static final int MIN_BUFFERS = Frame.MIN_SLOTS + 1;

    private static final long SHRINK_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private enum State {
        CONNECTING,
        OPEN,
        /** Waits for the acknowledgement of our FIN. */
        CLOSING,
        /** Waits for the sends that are under way. */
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

    private State state = State.CONNECTING;

    /** The flags that the peer has yet to be told; a probe's answer needs none. */
    private int unsentFlags;

    /** FIN and FIN_ACK, once they have been sent. Every later frame repeats them. */
    private int sentFlags;

    /** FIN and FIN_ACK, once they have arrived. */
    private int peerFlags;

    private boolean writable = true;
    private boolean finWanted;
    private boolean answerOwed;
    private long closeDeadlineNanos;
    private long lastShrinkNanos;
    private @Nullable IOException failure;
    private @Nullable NoteHandler notes;

    public Stream(Link link, Sink sink, Geometry geometry, int window, StreamCounters counters) {
        this.link = link;
        this.sink = sink;
        this.geometry = geometry;
        this.counters = counters;
        slots = new Slots(link, geometry);
        inbox = new Inbox(window);
        sender = new Sender(link, credits, new Header(), counters, geometry.queueDepth());
    }

    /** Has the hello offer one-sided access. */
    public void takeNotes(NoteHandler handler) {
        notes = handler;
    }

    /** Returns the means to send notes and one-sided operations between the bytes. It may be used until the stream has ended. */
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
                        notes == null ? 0 : Hello.ONE_SIDED);
    }

    /** The link is connected, and delivers frames from now on. */
    public void onConnected(Hello peer, long nowNanos) {
        credits.open(peer);
        lastShrinkNanos = nowNanos;
        state = State.OPEN;
    }

    /** Takes over the buffer of a filled receive. */
    public void onFrame(ByteBuf frame) {
        counters.onFrameReceived();
        liveness.onHeard();
        boolean lent;
        try {
            int length = readHeader(frame);
            lent = length > 0 && inbox.admit(length) && keepPayload(frame, length);
        } catch (ProtocolException e) {
            frame.release();
            end(CloseReason.PROTOCOL_ERROR, e);
            return;
        } catch (RuntimeException | OutOfMemoryError e) {
            frame.release();
            end(CloseReason.ABORTED, new IOException("cannot allocate a buffer for received bytes", e));
            return;
        }
        if (lent) {
            slots.replenish();
        } else {
            slots.recycle(frame);
        }
    }

    /** Checks a header, acts on it, and returns how many bytes of the stream follow it. */
    private int readHeader(ByteBuf frame) throws ProtocolException {
        int length = frame.writerIndex() - Frame.HEADER_SIZE;
        if (length < 0 || frame.getInt(Frame.LENGTH) != length) {
            throw new ProtocolException("the peer sent a frame of " + frame.writerIndex() + " bytes that is "
                    + (length < 0 ? "shorter than a header" : "not as long as its header says"));
        }
        int flags = frame.getUnsignedShort(Frame.FLAGS);
        if ((flags & ~Frame.KNOWN_FLAGS) != 0) {
            throw new ProtocolException("the peer sent unknown flags 0x" + Integer.toHexString(flags));
        }
        Note note = (flags & Frame.NOTE) == 0 ? null : Note.read(frame, length);
        if ((note == null ? length : note.cost()) > 0 && hasPeerFinished()) {
            throw new ProtocolException("the peer sent data after its FIN");
        }
        if ((flags & Frame.FIN_ACK) != 0 && (sentFlags & Frame.FIN) == 0) {
            throw new ProtocolException("the peer acknowledged a FIN that was not sent");
        }
        slots.use(frame.writerIndex(), (flags & Frame.SHORT) != 0, inbox.window());
        credits.update(frame, flags);
        if ((flags & Frame.FIN) != 0 && !hasPeerFinished()) {
            unsentFlags |= Frame.FIN_ACK;
        }
        peerFlags |= flags & (Frame.FIN | Frame.FIN_ACK);
        answerOwed |= (flags & Frame.PROBE) != 0;
        return note == null ? length : readNote(note);
    }

    private int readNote(Note note) throws ProtocolException {
        if (notes == null) {
            throw new ProtocolException("the peer sent a note, which this end did not offer to take");
        }
        Object event = notes.onNote(note);
        if (event != null) {
            inbox.addEvent(event, note.cost());
        }
        return 0;
    }

    /** Returns whether the frame's buffer went to the inbox, rather than a copy. */
    private boolean keepPayload(ByteBuf frame, int length) {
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

    public void onSent() {
        sender.onSent();
    }

    /** The link has ended. That is how a peer that has closed says so; without its FIN it is a reset. */
    public void onDisconnect(IOException cause) {
        if (cause instanceof ProtocolException) {
            end(CloseReason.PROTOCOL_ERROR, cause);
        } else if (state == State.ABORTING) {
            end(CloseReason.ABORTED, null);
        } else if (hasPeerFinished() || (state == State.CLOSING && isFinAcknowledged())) {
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

    /** Tells whether a frame is open for further bytes until {@link #endTurn}. */
    public boolean isMerging() {
        return sender.hasOpenFrame();
    }

    /** A shortcut for a flush that follows another in one turn. Takes the whole buffer, or returns false. */
    public boolean merge(ByteBuf buffer) {
        return state == State.OPEN && writable && sender.merge(buffer);
    }

    /** Takes as many bytes as the peer's window has room for, slots or no slots. No write may follow. */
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

    /** Sends the merged writes, and whatever else the peer is owed. */
    public void endTurn() {
        if (state == State.CONNECTING || state == State.ENDED) {
            return;
        }
        if (state != State.ABORTING) {
            sender.sendBacklog();
            unsentFlags |= finWanted && !sender.hasBacklog() ? Frame.FIN & ~sentFlags : 0;
        }
        sender.sendOpenFrame();
        while (state != State.ABORTING && owesFrame() && sender.sendControl()) {
            // The condition sends.
        }
        sender.startTurn();
        if (state == State.CLOSING && isFinAcknowledged()) {
            end(CloseReason.CLEAN, null);
        } else if (state == State.ABORTING && sender.isIdle()) {
            end(CloseReason.ABORTED, null);
        }
    }

    private boolean owesFrame() {
        return unsentFlags != 0
                || answerOwed
                || slots.owesFrame()
                || credits.owesFrame()
                || (inbox.owesFrame() && !hasPeerFinished());
    }

    /** Ends the outgoing bytes after those already taken. */
    public void shutdownOutput() {
        writable = false;
        finWanted = true;
    }

    /** Ends both directions. The link goes once the peer has everything, or at the deadline. */
    public void close(long deadlineNanos) {
        shutdownOutput();
        leave(State.CLOSING, deadlineNanos);
    }

    /** Ends both directions with no FIN, so that the peer sees a reset. */
    public void abort(long deadlineNanos) {
        unsentFlags &= ~Frame.FIN;
        leave(State.ABORTING, deadlineNanos);
    }

    private void leave(State next, long deadlineNanos) {
        inbox.discard();
        if (state == State.CONNECTING) {
            terminate();
        } else if (state == State.OPEN) {
            state = next;
            closeDeadlineNanos = deadlineNanos;
        }
    }

    public void terminate() {
        reset(new SocketException("Connection closed with its event loop"));
    }

    /** Closes the link now, whatever is under way. */
    public void reset(IOException cause) {
        end(CloseReason.ABORTED, cause);
    }

    /** Checks the deadlines. The link must have delivered what has arrived, or a pause of ours looks like silence. */
    public void tick(long nowNanos) {
        if (state == State.OPEN) {
            checkLiveness(nowNanos);
        } else if (state != State.CONNECTING && nowNanos - closeDeadlineNanos >= 0) {
            end(
                    state == State.CLOSING ? CloseReason.TIMED_OUT : CloseReason.ABORTED,
                    state == State.CLOSING ? new SocketException("the peer did not acknowledge the close") : null);
        }
        if (state == State.OPEN && nowNanos - lastShrinkNanos >= SHRINK_INTERVAL_NANOS) {
            lastShrinkNanos = nowNanos;
            slots.shrinkIfIdle();
        }
    }

    /** Returns for how long after a {@link #tick} the stream needs no other, as long as nothing else is called. */
    public long quietNanos(long nowNanos) {
        return state == State.OPEN && !slots.wantsLarge() && !hasUnsent() ? liveness.nanosUntilDue(nowNanos) : 0;
    }

    /** For the accepting end. */
    public void probeLate() {
        liveness.probeLate();
    }

    private void checkLiveness(long nowNanos) {
        Liveness.Verdict verdict = liveness.check(nowNanos);
        if (verdict == Liveness.Verdict.PROBE) {
            unsentFlags |= Frame.PROBE;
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
        state = State.ENDED;
        failure = cause;
        sender.dropOpenFrame();
        link.close();
    }

    public void setLivenessTimeout(long timeoutNanos) {
        liveness.setTimeout(timeoutNanos);
    }

    /** Call {@link #endTurn} after taking from it, so that the peer gets its credit. */
    public Inbox inbox() {
        return inbox;
    }

    /** Returns how many bytes the peer would take now, slots allowing. */
    public long byteCredit() {
        return credits.bytes();
    }

    /** Returns how many written bytes no longer need their buffers: copied, or sent in place and finished. */
    public long releasedBytes() {
        return sender.releasedBytes();
    }

    /** Returns how many bytes have been taken from the writer. */
    public long takenBytes() {
        return sender.takenBytes();
    }

    /** Tells whether the next small write would start a merged frame. */
    public boolean wouldStartMerging() {
        return sender.hasSentThisTurn() && !sender.hasOpenFrame();
    }

    /** Tells whether the peer is kept waiting until {@link #endTurn}. */
    public boolean hasUnsent() {
        return state != State.ENDED
                && (sender.hasOpenFrame() || owesFrame() || (finWanted && (sentFlags & Frame.FIN) == 0));
    }

    /** Tells whether the peer's FIN has arrived: the inbox holds the last of its bytes. */
    public boolean hasPeerFinished() {
        return (peerFlags & Frame.FIN) != 0;
    }

    private boolean isFinAcknowledged() {
        return (peerFlags & Frame.FIN_ACK) != 0;
    }

    /** Tells whether the link is closed. */
    public boolean hasEnded() {
        return state == State.ENDED;
    }

    /** Returns why the stream ended, unless it ended well or has not. It outranks {@link #hasPeerFinished}. */
    public @Nullable IOException failure() {
        return failure;
    }

    private final class Header implements Sender.Control {
        @Override
        public boolean returnsCredits() {
            return slots.hasCredits();
        }

        @Override
        public int announce(ByteBuf frame) {
            inbox.announce(frame);
            int flags = slots.announce(frame) | unsentFlags | sentFlags;
            sentFlags |= unsentFlags & (Frame.FIN | Frame.FIN_ACK);
            unsentFlags = 0;
            answerOwed = false;
            return flags;
        }
    }
}
