package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the bytes that a movable stream has sent until the peer's process confirms them, so that they can be sent again on
 * another link. An adapter's acknowledgement would not do: the peer may never read what its adapter has taken.
 *
 * <p>Nothing is copied for this as a rule. It holds a reference to each frame, and to each buffer that was sent in place. A
 * buffer that the writer still has too is <em>shared</em>: its write must not complete before the receipt, since the writer
 * may then change it. After a {@link #rewind} this is the source of the bytes to send again.
 */
final class Retained implements Source {
    /** No frame is begun while this many pieces are kept, which bounds what a peer that never confirms can make us hold. */
    private static final int MAX_PIECES = 2 * Frame.MAX_SLOTS;

    private final Sink sink;

    // A ring of pieces, from oldest to next. Their places are reused, so that a send allocates nothing.
    private Piece[] pieces = {new Piece(), new Piece()};
    private int oldest;
    private int next;
    private int sharedPieces;

    // Stream offsets: up to where the peer has confirmed, where sending is, and where the latest piece ends.
    private long confirmed;
    private long position;
    private long end;

    /** Up to where a receipt has been asked for. */
    private long asked;

    /** What {@link #confirmed} was at the last {@link #isStuck} that found pieces, or -1. */
    private long confirmedAtTick = -1;

    /** Where the pieces end that were first sent on an earlier link, whose memory they keep from being freed. */
    private long endAtMove;

    /** A range of a buffer, which ends at an offset of the stream. */
    private static final class Piece {
        ByteBuf buffer = Unpooled.EMPTY_BUFFER;
        int index;
        int length;
        long end;
        boolean shared;
    }

    Retained(Sink sink) {
        this.sink = sink;
    }

    private Piece piece(int number) {
        return pieces[number & (pieces.length - 1)];
    }

    /** Keeps the next bytes of the stream, and takes a reference to their buffer. */
    @SuppressWarnings("ReferenceEquality")
    void add(ByteBuf buffer, int index, int length, boolean shared) {
        if (next - oldest == pieces.length) {
            grow();
        }
        Piece piece = piece(next);
        buffer.retain();
        if (piece.buffer != buffer) {
            piece.buffer = buffer; // It is mostly the same, and a store costs the collector's barrier.
        }
        piece.index = index;
        piece.length = length;
        piece.shared = shared;
        end += length;
        piece.end = end;
        position = end;
        sharedPieces += shared ? 1 : 0;
        next++;
    }

    private void grow() {
        Piece[] larger = new Piece[2 * pieces.length];
        for (int number = oldest; number != oldest + larger.length; number++) {
            larger[number & (larger.length - 1)] = number - next < 0 ? piece(number) : new Piece();
        }
        pieces = larger;
    }

    boolean isFull() {
        return next - oldest >= MAX_PIECES;
    }

    /** Lets go of what the peer has confirmed. */
    void confirm(long offset) {
        confirmed = offset;
        while (oldest != next && piece(oldest).end <= offset) {
            Piece piece = piece(oldest++);
            sharedPieces -= piece.shared ? 1 : 0;
            release(piece.buffer);
        }
    }

    private static void release(ByteBuf buffer) {
        // An application that has released it too often must not stop the loop.
        if (buffer.refCnt() > 0) {
            buffer.release();
        }
    }

    long confirmedBytes() {
        return confirmed;
    }

    /** Lets go of everything, because the stream has ended. */
    void release() {
        long known = confirmed;
        confirm(end);
        confirmed = known;
    }

    /** Prepares to send the bytes again that follow this offset, up to which the peer says that it has the stream. */
    void rewind(long offset) throws ProtocolException {
        if (offset < confirmed || offset > end) {
            throw new ProtocolException(
                    "the peer resumed at byte " + offset + ", not between " + confirmed + " and " + end);
        }
        confirm(offset);
        position = offset;
        asked = offset;
        endAtMove = end;
    }

    /** Returns how many bytes have yet to be sent again. */
    long unsentBytes() {
        return end - position;
    }

    /** Returns the offset of the first byte in a shared buffer, or {@link Long#MAX_VALUE} if there is none. */
    long firstSharedOffset() {
        for (int number = oldest; sharedPieces > 0; number++) {
            Piece piece = piece(number);
            if (piece.shared) {
                return piece.end - piece.length;
            }
        }
        return Long.MAX_VALUE;
    }

    /** Replaces the shared pieces with copies, so that their writes need not wait for the peer. */
    void copyShared() {
        for (int number = oldest; sharedPieces > 0; number++) {
            if (piece(number).shared) {
                copy(piece(number));
            }
        }
    }

    /** Replaces every piece with a copy, to give the link its send buffers back. Returns false if there is none. */
    boolean copyAll() {
        for (int number = oldest; number != next; number++) {
            copy(piece(number));
        }
        return oldest != next;
    }

    private void copy(Piece piece) {
        ByteBuf copy = sink.allocator().buffer(piece.length);
        try {
            copy.writeBytes(piece.buffer, piece.index, piece.length);
        } catch (RuntimeException e) {
            copy.release();
            throw e;
        }
        release(piece.buffer);
        piece.buffer = copy;
        piece.index = 0;
        sharedPieces -= piece.shared ? 1 : 0;
        piece.shared = false;
    }

    /** Tells whether bytes have been sent for which no receipt has been asked, and notes that one will be. */
    boolean askForReceipt() {
        boolean isNew = position > asked;
        asked = position;
        return isNew;
    }

    /** Tells whether this holds more than an idle connection may keep, which is one small frame of its present link. */
    boolean isHeavy(int smallSlotSize) {
        return oldest != next
                && (next - oldest > 1
                        || sharedPieces > 0
                        || confirmed < endAtMove
                        || piece(oldest).buffer.capacity() > smallSlotSize);
    }

    /** Tells whether this held pieces at the last call too, and no receipt has come since. */
    boolean isStuck() {
        boolean stuck = oldest != next && confirmed == confirmedAtTick;
        confirmedAtTick = oldest != next ? confirmed : -1;
        return stuck;
    }

    @Override
    public boolean hasData() {
        return position < end && oldest != next;
    }

    @Override
    public int sizeHint() {
        return (int) Math.min(unsentBytes(), Integer.MAX_VALUE);
    }

    /** Returns null, since the pieces may be registered with another device than the present link's. */
    @Override
    public @Nullable ByteBuf buffer() {
        return null;
    }

    @Override
    public int index() {
        return 0;
    }

    @Override
    public int remaining() {
        return sizeHint();
    }

    @Override
    public void skip(int length) {
        position += length;
    }

    @Override
    public void copyTo(ByteBuf frame, int maxLength) {
        int number = oldest;
        while (piece(number).end <= position) {
            number++;
        }
        Piece piece = piece(number);
        int left = (int) (piece.end - position);
        int length = Math.min(left, maxLength);
        frame.writeBytes(piece.buffer, piece.index + piece.length - left, length);
        skip(length);
    }
}
