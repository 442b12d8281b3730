package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.memory.ChunkBuffer;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import org.jspecify.annotations.Nullable;

/**
 * The application's buffers that one link sends in place. It describes the next send to the provider as they are
 * attached to its frame, and retains them until that send has finished.
 */
final class Attachments {
    /** Every send starts with a piece of the frame's own, which has the header. */
    private static final int PER_SEND = Gather.MAX_PIECES - 1;

    private static final @Nullable ByteBuf[] NONE = {};

    private final Gather gather;

    /** The buffers, by their send's place in its ring. A link that never sends in place has no array. */
    private @Nullable ByteBuf[] buffers = NONE;

    private int count;

    // How many buffers the next send has, and how many of its frame's own bytes precede the last of them.
    private int pending;
    private int describedBytes;

    /** Takes the domain's description of a send, which all its links share. */
    Attachments(Gather gather) {
        this.gather = gather;
    }

    /** Adds a range to the next send, which will have the given place, after the bytes that its frame has so far. */
    void add(int place, ChunkBuffer frame, ByteBuf buffer, int index, int length, long descriptor) {
        if (buffers.length == 0) {
            buffers = new ByteBuf[OperationRing.CAPACITY * PER_SEND];
        }
        long address = buffer.memoryAddress() + index;
        buffers[place * PER_SEND + pending] = buffer.retain();
        count++;
        if (pending++ == 0) {
            gather.clear();
        }
        describeOwnBytes(frame);
        gather.add(address, length, descriptor);
    }

    private void describeOwnBytes(ChunkBuffer frame) {
        if (frame.writerIndex() > describedBytes) {
            gather.add(frame.address() + describedBytes, frame.writerIndex() - describedBytes, frame.descriptor());
            describedBytes = frame.writerIndex();
        }
    }

    /** Completes the description of the next send. Returns false if nothing is attached, so that it needs none. */
    boolean finish(ChunkBuffer frame) {
        if (pending == 0) {
            return false;
        }
        describeOwnBytes(frame);
        pending = 0;
        describedBytes = 0;
        return true;
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Returns how many references to a buffer are held here. */
    @SuppressWarnings("ReferenceEquality")
    int referencesTo(ByteBuf buffer) {
        int references = 0;
        for (int i = 0; count > 0 && i < buffers.length; i++) {
            references += buffers[i] == buffer ? 1 : 0;
        }
        return references;
    }

    /** Releases the buffers of the send at this place. */
    void release(int place) {
        for (int i = place * PER_SEND; count > 0 && i < (place + 1) * PER_SEND; i++) {
            ByteBuf buffer = buffers[i];
            if (buffer != null) {
                buffers[i] = null;
                count--;
                ReferenceCountUtil.safeRelease(
                        buffer); // An application that released too often must not stop the loop.
            }
        }
    }
}
