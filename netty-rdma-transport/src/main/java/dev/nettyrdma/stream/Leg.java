package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link Stream}'s state that belongs to one {@link Link}: its slots, its slot credits and its count of frames.
 * The link's owner reports the link's events here.
 *
 * <p>A stream has one leg, unless it {@linkplain Moves moves}. A leg that carries the stream is <em>live</em>. Any other
 * still exchanges slots with its peer, in frames that are {@linkplain Frame#ASIDE set aside}, and discards all else.
 */
public final class Leg {
    final Link link;
    final Geometry geometry;
    final Slots slots;
    final Credits credits = new Credits();
    final Receipts receipts = new Receipts();
    final Sender sender;
    private final Stream stream;

    boolean live;
    private boolean closed;
    private int knownFlags = Frame.KNOWN_FLAGS;

    Leg(Stream stream, Link link, Geometry geometry, StreamCounters counters) {
        this.stream = stream;
        this.link = link;
        this.geometry = geometry;
        slots = new Slots(link, geometry);
        sender = new Sender(link, credits, new Headers(), counters, geometry.queueDepth());
    }

    public Stream stream() {
        return stream;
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
                        stream.inbox().window(),
                        stream.features());
    }

    /** Takes the credits in the peer's hello. The link must deliver no frame before this. */
    public void onConnected(Hello peer) {
        credits.open(peer);
        receipts.open(peer);
        knownFlags |= receipts.areExchanged() ? Frame.RECEIPT_FLAGS : 0;
    }

    /** Lets this leg take part in moves. */
    void allowMoves(Retained retained) {
        knownFlags |= Frame.MOVE_FLAGS;
        sender.keepIn(retained);
    }

    /** Handles a received frame, and takes ownership of its buffer. An invalid frame ends the stream. */
    public void onFrame(ByteBuf frame) {
        slots.recycleSpent();
        boolean lent;
        try {
            lent = stream.onFrame(this, frame, readHeader(frame));
        } catch (ProtocolException e) {
            frame.release();
            stream.end(CloseReason.PROTOCOL_ERROR, e);
            return;
        } catch (RuntimeException | Error e) {
            frame.release();
            stream.end(CloseReason.ABORTED, new IOException("cannot allocate a buffer for received bytes", e));
            return;
        }
        if (lent) {
            slots.replenish();
        } else {
            slots.onSpent(frame);
        }
    }

    /** Checks a header, acts on the part that concerns the link, and returns its flags. */
    private int readHeader(ByteBuf frame) throws ProtocolException {
        int length = frame.writerIndex() - Frame.HEADER_SIZE;
        if (length < 0 || frame.getInt(Frame.LENGTH) != length) {
            throw new ProtocolException("the peer sent a frame of " + frame.writerIndex() + " bytes that is "
                    + (length < 0 ? "shorter than a header" : "not as long as its header says"));
        }
        long flagsAndSlots = frame.getLong(Frame.FLAGS);
        int flags = Frame.high(flagsAndSlots) >>> Short.SIZE;
        if ((flags & ~knownFlags) != 0) {
            throw new ProtocolException("the peer sent unknown flags 0x" + Integer.toHexString(flags));
        }
        slots.use(
                frame.writerIndex(), (flags & Frame.SHORT) != 0, stream.inbox().window());
        credits.updateSlots(flags, Frame.high(flagsAndSlots), (int) flagsAndSlots);
        receipts.onFrame(flags, credits.slots());
        return flags;
    }

    /**
     * Records the completion of the oldest unfinished send. Returns false if nothing was waiting for it, so that the
     * owner need neither look for changes nor end the turn.
     */
    public boolean onSent() {
        return sender.onSent() || stream.awaitsEverySend();
    }

    /**
     * Reports that the link has disconnected.
     *
     * @param byPeer whether that is the peer's own doing, and not an error here or on the way
     */
    public void onDisconnect(IOException cause, boolean byPeer) {
        stream.onDisconnect(this, cause, byPeer);
    }

    /** Tells whether a frame must be sent for the sake of either end's slots. */
    boolean owesFrame() {
        return slots.owesFrame() || credits.mustUseUpLargeSlots();
    }

    /** Does what {@link Stream#endTurn} does, for a leg that is not live. */
    void endTurnAside() {
        slots.recycleSpent();
        while (owesFrame() && sender.sendControl()) {
            // The loop's condition does the sending.
        }
    }

    /** Sends an empty frame if there is a credit for one, to see whether the link still works or to keep it in use. */
    public void beat() {
        sender.sendControl();
    }

    /** Returns a number that changes whenever a send finishes or a frame arrives. */
    public int progress() {
        return sender.finishedSends() + receipts.framesReceived();
    }

    /** Tells whether a send is unfinished. On verbs, the peer's adapter finishes it even while the peer's process is paused. */
    public boolean isSending() {
        return !sender.isIdle();
    }

    /** Tells whether nothing can be sent until the peer sends a frame. */
    public boolean awaitsPeer() {
        return !live || credits.slots() <= 1;
    }

    public boolean isClosed() {
        return closed;
    }

    /** Closes the link. A second call does nothing. */
    void close() {
        if (!closed) {
            closed = true;
            live = false;
            sender.stop();
            slots.close();
            link.close();
        }
    }

    /** Puts the current credits and the pending flags into each outgoing frame, and marks them as sent. */
    private final class Headers implements Sender.HeaderWriter {
        @Override
        public boolean returnsCredits() {
            slots.recycleSpent();
            return slots.hasUnannounced();
        }

        @Override
        public void writeHeader(ByteBuf frame, int flags, int length, long endOffset) {
            boolean aside = !live || (flags & Frame.ASIDE) != 0;
            int due = aside ? Frame.ASIDE : stream.announceFlags(endOffset > receipts.bytesSent());
            due |= slots.announce() | receipts.announce(endOffset, aside);
            long byteLimit = aside ? 0 : stream.inbox().announce();
            Frame.writeHeader(frame, flags | due, slots.limit(), slots.largeSlotBits(), byteLimit, length);
        }
    }
}
