package dev.nettyrdma.memory;

import static dev.nettyrdma.fabric.NativeMemory.Raw.ALL;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The buffer over a pooled chunk. It grows by moving to a larger one. */
public final class ChunkBuffer extends AddressedBuffer {
    private final RegisteredMemory memory;
    private Chunk chunk;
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

    ChunkBuffer reopen(Chunk chunk, ByteBufAllocator allocator, int capacity, int maxCapacity) {
        this.chunk = chunk;
        this.allocator = allocator;
        this.capacity = capacity;
        address = chunk.address;
        maxCapacity(maxCapacity);
        resetRefCnt();
        clear().markReaderIndex().markWriterIndex();
        return this;
    }

    /** Returns what the pool's registrar answered for this memory. */
    public long descriptor() {
        return chunk.slab == null ? 0 : chunk.slab.descriptor;
    }

    /** Turns a received frame into a pipeline's buffer: its readable bytes, starting at index 0, free to grow. */
    public ByteBuf lend(ByteBufAllocator allocator) {
        this.allocator = allocator;
        address += readerIndex();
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
        if (newCapacity > room()) {
            moveTo(newCapacity);
        }
        capacity = newCapacity;
        trimIndicesToCapacity(newCapacity);
        return this;
    }

    @Override
    public int maxFastWritableBytes() {
        return Math.min(room(), maxCapacity()) - writerIndex();
    }

    private int room() {
        return (int) (chunk.address + chunk.size - address);
    }

    private void moveTo(int size) {
        Chunk old = chunk;
        Chunk larger = memory.takeChunk(size);
        if (larger == null) {
            larger = new Chunk(size);
        }
        MemorySegment.copy(ALL, address, ALL, larger.address, capacity);
        old.buffer = larger.buffer;
        larger.buffer = this;
        chunk = larger;
        address = larger.address;
        view = null;
        if (refCnt() > 1) {
            // A slice may be on its way out in place, and the device has the old address.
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
        if (whole == null || viewAddress != address || whole.capacity() != room()) {
            view = whole = Chunk.view(address, room());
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
