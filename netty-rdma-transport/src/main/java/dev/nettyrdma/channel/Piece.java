package dev.nettyrdma.channel;

import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.Slab;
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

    /** Finds the piece that starts this far into a message's readable bytes. */
    void find(ByteBuf message, int offset) {
        ByteBuf holder = message;
        index = message.readerIndex() + offset;
        remaining = message.writerIndex() - index;
        while (remaining > 0 && holder instanceof CompositeByteBuf composite) {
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

    void advance(int length) {
        index += length;
        remaining -= length;
        buffer = remaining == 0 ? null : buffer;
    }
}
