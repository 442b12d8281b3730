package dev.nettyrdma.memory;

import static dev.nettyrdma.fabric.NativeMemory.Raw.ALL;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A direct {@link ByteBuf} over a pooled chunk. It grows by moving to a larger chunk, and any thread may release it.
 */
public final class ChunkBuffer extends AddressedBuffer {
    private final RegisteredMemory memory;
    private Chunk chunk;
    /** The chunks that this buffer has moved out of but that a send may still read. They are freed on release. */
    private @Nullable Chunk outgrown;

    private ByteBufAllocator allocator;
    private int capacity;
    private @Nullable ByteBuffer view;
    private long viewAddress;

    ChunkBuffer(RegisteredMemory memory, Chunk chunk, ByteBufAllocator allocator) {
        this.memory = memory;
        this.chunk = chunk;
        this.allocator = allocator;
    }

    /** Resets this object for its next use. */
    ChunkBuffer reopen(Chunk chunk, ByteBufAllocator allocator, int capacity, int maxCapacity) {
        this.chunk = chunk;
        this.allocator = allocator;
        this.capacity = capacity;
        place(chunk, chunk.address);
        maxCapacity(maxCapacity);
        resetRefCnt();
        clear().markReaderIndex().markWriterIndex();
        return this;
    }

    /** Returns {@link #memoryAddress} to the buffer's owner, which knows that it has not released it. */
    public long address() {
        return address;
    }

    /** Returns the descriptor that the pool's {@link Pool.Registrar} gave this memory, or 0 if it is in no slab. */
    public long descriptor() {
        return chunk.slab == null ? 0 : chunk.slab.descriptor;
    }

    /**
     * Turns a received frame into a buffer for the pipeline, without a copy. The readable bytes then start at index 0,
     * the header is out of reach, and the buffer can grow and is subject to leak detection like any other.
     */
    public ByteBuf lend(ByteBufAllocator allocator) {
        this.allocator = allocator;
        place(chunk, address + readerIndex());
        capacity = readableBytes();
        maxCapacity(Integer.MAX_VALUE);
        return LeakTracking.track(setIndex(0, capacity));
    }

    @Override
    public int capacity() {
        return capacity;
    }

    @Override
    public ByteBuf capacity(int newCapacity) {
        checkNewCapacity(newCapacity);
        if (newCapacity > chunkBytesFromAddress()) {
            moveTo(newCapacity);
        }
        capacity = newCapacity;
        trimIndicesToCapacity(newCapacity);
        return this;
    }

    @Override
    public int maxFastWritableBytes() {
        return Math.min(chunkBytesFromAddress(), maxCapacity()) - writerIndex();
    }

    private int chunkBytesFromAddress() {
        return (int) (chunk.address + chunk.size - address);
    }

    private void moveTo(int size) {
        Chunk old = chunk;
        Chunk larger = memory.takeChunk(size);
        if (larger == null) {
            larger = new Chunk(size);
        }
        MemorySegment.copy(ALL, address, ALL, larger.address, capacity);
        // The chunks swap buffer objects, so that each is pooled with one that nobody else is using.
        old.buffer = larger.buffer;
        larger.buffer = this;
        chunk = larger;
        place(larger, larger.address);
        view = null;
        if (refCnt() > 1) {
            // Another holder may be sending a slice in place, in which case the device still reads the old chunk.
            old.next = outgrown;
            outgrown = old;
        } else {
            old.free();
        }
    }

    @Override
    public ByteBuffer internalNioBuffer(int index, int length) {
        checkIndex(index, length);
        ByteBuffer whole = view;
        if (whole == null || viewAddress != address || whole.capacity() != chunkBytesFromAddress()) {
            view = whole = view(0, chunkBytesFromAddress());
            viewAddress = address;
        }
        return whole.limit(index + length).position(index);
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }

    @Override
    public @Nullable ByteBuf unwrap() {
        return null;
    }

    @Override
    protected void deallocate() {
        for (Chunk old = outgrown; old != null; old = outgrown) {
            outgrown = old.next;
            old.free();
        }
        chunk.free();
    }
}
