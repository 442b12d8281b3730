package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The memory behind one buffer. It is part of a slab, except when a buffer has grown and no pool could supply the new
 * size: then it is ordinary direct memory from Netty's default allocator.
 */
final class Chunk {
    final long address;
    final int size;
    final @Nullable Slab slab;

    /** A view of memory that includes this chunk, at {@link #offset}. It is shared, so its position never changes. */
    final ByteBuffer memory;

    final int offset;

    /** Links the chunk into a free list, or into a buffer's list of outgrown chunks. */
    @Nullable
    Chunk next;

    /** The buffer object, which is reused along with the memory so that taking a chunk allocates nothing. */
    @Nullable
    ChunkBuffer buffer;

    private final @Nullable ByteBuf ordinary;

    Chunk(Slab slab, long address, int size) {
        this.slab = slab;
        this.address = address;
        this.size = size;
        memory = slab.memory;
        offset = (int) (address - slab.address());
        ordinary = null;
    }

    /** Allocates a chunk of ordinary direct memory, which belongs to no slab. */
    Chunk(int size) {
        ordinary = ByteBufAllocator.DEFAULT.directBuffer(size, size);
        slab = null;
        address = MemorySegment.ofBuffer(ordinary.nioBuffer(0, size)).address();
        this.size = size;
        memory = NativeMemory.view(address, size);
        offset = 0;
    }

    /** Returns this chunk's buffer, empty and with a reference count of 1. */
    ChunkBuffer open(RegisteredMemory memory, ByteBufAllocator allocator, int capacity, int maxCapacity) {
        ChunkBuffer opened = buffer;
        if (opened == null) {
            buffer = opened = new ChunkBuffer(memory, this, allocator);
        }
        return opened.reopen(this, allocator, capacity, maxCapacity);
    }

    void free() {
        if (slab != null) {
            slab.pool.free(slab, this);
        } else if (ordinary != null) {
            ordinary.release();
        }
    }
}
