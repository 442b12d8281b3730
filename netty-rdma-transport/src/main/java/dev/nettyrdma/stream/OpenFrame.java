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

    /** Hands the frame, whose header must be complete, to the link. */
    void send() {
        ByteBuf frame = buffer();
        forget();
        link.send(frame);
    }

    /** Drops the frame without releasing it, since {@link Link#close} does that. */
    void forget() {
        buffer = null;
        attachedBytes = 0;
        inPlaceOffset = NOT_IN_PLACE;
        pieces = 0;
        ownBytesInPieces = 0;
    }
}
