package dev.nettyrdma.memory;

import dev.nettyrdma.fabric.NativeMemory;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The memory under one buffer: part of a slab or, for a buffer that outgrew the pools, ordinary direct memory. */
final class Chunk {
    final long address;
    final int size;
    final @Nullable Slab slab;

    /** The next in a free list. */
    @Nullable
    Chunk next;

    /** Pooled along with the memory, so that taking a chunk allocates nothing. */
    @Nullable
    ChunkBuffer buffer;

    private final @Nullable ByteBuf ordinary;

    Chunk(Slab slab, long address, int size) {
        this.slab = slab;
        this.address = address;
        this.size = size;
        ordinary = null;
    }

    /** Allocates ordinary memory. */
    Chunk(int size) {
        ByteBuf memory = ByteBufAllocator.DEFAULT.directBuffer(size, size);
        slab = null;
        address = MemorySegment.ofBuffer(memory.nioBuffer(0, size)).address();
        this.size = size;
        ordinary = memory;
    }

    static ByteBuffer view(long address, int length) {
        return NativeMemory.Raw.ALL.asSlice(address, length).asByteBuffer();
    }

    ChunkBuffer open(RegisteredMemory memory, ByteBufAllocator allocator, int capacity, int maxCapacity) {
        ChunkBuffer opened = buffer;
        if (opened == null) {
            buffer = opened = new ChunkBuffer(memory, this, allocator);
        }
        return opened.reopen(this, allocator, capacity, maxCapacity);
    }

    void free() {
        if (slab != null) {
            slab.pool.give(slab, this);
        } else if (ordinary != null) {
            ordinary.release();
        }
    }
}
