package dev.nettyrdma.stream;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * The frame that a {@link Sender} is filling. Its payload is a sequence of bytes that were copied into the frame's own
 * buffer, and of ranges of the writer's buffers that are <em>attached</em> and will be sent in place.
 */
final class OpenFrame {
    /** What {@link #inPlaceOffset} returns for a frame that has nothing attached. */
    static final long NOT_IN_PLACE = -1;

    private final Link link;
    private @Nullable ByteBuf buffer;
    private int attachedBytes;
    private long inPlaceOffset = NOT_IN_PLACE;

    // How many pieces the frame has up to the end of the latest attached range, and how many bytes of its own.
    private int pieces;
    private int ownBytesInPieces;

    /** How many bytes of the frame's own buffer need no keeping any more, starting with the header. */
    private int keptUpTo = Frame.HEADER_SIZE;

    OpenFrame(Link link) {
        this.link = link;
    }

    /** Starts a frame, unless one is open. Returns false if the link has no send buffer for now. */
    boolean open(int wantedCapacity) {
        if (buffer == null) {
            ByteBuf frame = link.newFrame(wantedCapacity);
            buffer = frame == null ? null : frame.writerIndex(Frame.HEADER_SIZE);
        }
        return buffer != null;
    }

    boolean isOpen() {
        return buffer != null;
    }

    /** Returns the frame's own buffer, to which copied bytes are appended. */
    ByteBuf buffer() {
        return requireNonNull(buffer);
    }

    /** Returns the size that the frame has so far, with its header. */
    int size() {
        return buffer().writerIndex() + attachedBytes;
    }

    /** Returns how many more bytes can be copied into the frame, if it is for a slot of this size. */
    int roomToCopy(int slotSize) {
        return Math.min(slotSize - attachedBytes, buffer().capacity()) - buffer().writerIndex();
    }

    int attachedBytes() {
        return attachedBytes;
    }

    /** Returns the stream offset of the first byte that is sent in place. */
    long inPlaceOffset() {
        return inPlaceOffset;
    }

    boolean canAttach() {
        return piecesAfterAttaching() <= link.maxPieces();
    }

    /** Tells whether the link can gather nothing further into this frame, not even copied bytes. */
    boolean hasAllPieces() {
        return pieces == link.maxPieces();
    }

    private int piecesAfterAttaching() {
        return pieces + (buffer().writerIndex() > ownBytesInPieces ? 2 : 1);
    }

    /** Attaches a range of the writer's buffer, which starts at the given offset in the stream. */
    void attach(ByteBuf source, int index, int length, long descriptor, long streamOffset) {
        link.attach(buffer(), source, index, length, descriptor);
        pieces = piecesAfterAttaching();
        ownBytesInPieces = buffer().writerIndex();
        inPlaceOffset = attachedBytes == 0 ? streamOffset : inPlaceOffset;
        attachedBytes += length;
    }

    /** Has the bytes kept that were copied into the frame since the last call. */
    void keepCopiedBytes(Retained retained) {
        int length = buffer().writerIndex() - keptUpTo;
        if (length > 0) {
            retained.add(buffer(), keptUpTo, length, false);
            keptUpTo += length;
        }
    }

    /** Hands the frame, whose header must be complete, to the link, and has the rest of its bytes kept if need be. */
    void send(@Nullable Retained retained) {
        ByteBuf frame = buffer();
        int start = keptUpTo;
        forget();
        link.send(frame);
        // This comes last, to stay out of the time between a request and its reply. The link still has the buffer.
        if (retained != null && frame.writerIndex() > start) {
            retained.add(frame, start, frame.writerIndex() - start, false);
        }
    }

    /** Drops the frame without releasing it, since {@link Link#close} does that. */
    void forget() {
        buffer = null;
        attachedBytes = 0;
        inPlaceOffset = NOT_IN_PLACE;
        pieces = 0;
        ownBytesInPieces = 0;
        keptUpTo = Frame.HEADER_SIZE;
    }
}
