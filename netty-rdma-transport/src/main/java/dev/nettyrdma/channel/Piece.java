package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.Slab;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The run of a message's bytes that is to be sent next. It is found inside composites and their slices, so that their
 * large components can be sent in place. One object is used for all of a channel's messages.
 */
final class Piece {
    /** How far to look into a slice of a composite at a time, since that makes a view of each component. */
    private static final int LOOK_AHEAD_BYTES = 128 << 10;

    /** The buffer that holds the bytes, or null if there is no piece at present. */
    @Nullable
    ByteBuf buffer;

    int index;
    int remaining;

    /** Whether the writer has given the buffer away, or null if nobody has asked yet. */
    private @Nullable Boolean givenAway;

    /** Finds the piece that starts this far into a message's readable bytes. */
    void find(ByteBuf message, int offset) {
        ByteBuf holder = message;
        givenAway = null;
        index = message.readerIndex() + offset;
        remaining = message.writerIndex() - index;
        while (remaining > 0 && holder instanceof CompositeByteBuf composite) {
            givenAway = composite.refCnt() == 1 ? givenAway : Boolean.FALSE;
            int component = composite.toComponentIndex(index);
            index -= composite.toByteIndex(component);
            holder = composite.internalComponent(component);
            remaining = Math.min(remaining, holder.capacity() - index);
        }
        if (remaining <= 0) {
            throw new IllegalStateException("a buffer's indexes were changed while it was being written");
        }
        boolean mayHideComponents = remaining >= Slab.MIN_FINDABLE_BYTES && !holder.hasMemoryAddress();
        buffer = mayHideComponents ? narrowByAddress(holder) : holder;
    }

    /**
     * Looks through a slice of a composite, such as HTTP/2 writes. A slice does not tell where it starts in its parent, so
     * our buffers are recognised by their addresses. The piece becomes the first large one, or the bytes before that.
     */
    private ByteBuf narrowByAddress(ByteBuf slice) {
        int before = 0;
        for (ByteBuffer view : slice.nioBuffers(index, Math.min(remaining, LOOK_AHEAD_BYTES))) {
            ByteBuf own = RegisteredMemory.get().findLargeBuffer(view);
            if (own != null && before == 0) {
                givenAway = false;
                index = 0;
                remaining = own.readableBytes();
                return own;
            }
            if (own != null) {
                break;
            }
            before += view.remaining();
        }
        remaining = before;
        return slice;
    }

    /** See {@link Source#isGivenAway}. The first answer stands, since the references that follow are the transport's own. */
    boolean isGivenAway() {
        if (givenAway == null) {
            givenAway = hasOneOwner(requireNonNull(buffer));
        }
        return givenAway;
    }

    /** Tells whether a buffer's memory belongs to it and not to something that it wraps, and has only this reference. */
    @SuppressWarnings("ReferenceEquality")
    private static boolean hasOneOwner(ByteBuf buffer) {
        ByteBuf root = buffer;
        while (root.unwrap() != null) {
            root = root.unwrap();
        }
        boolean ownsItsMemory = root instanceof ChunkBuffer
                || (root == buffer
                        && !(root instanceof CompositeByteBuf)
                        && root.alloc().isDirectBufferPooled());
        // An unreleasable view of a buffer also has a count of 1, but that does not change.
        int references = buffer.retain().refCnt();
        buffer.release();
        return ownsItsMemory && references == 2 && root.refCnt() == 1;
    }

    void advance(int length) {
        index += length;
        remaining -= length;
        buffer = remaining == 0 ? null : buffer;
    }
}
