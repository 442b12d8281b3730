package dev.nettyrdma;

import dev.nettyrdma.memory.RegisteredMemory;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/**
 * Pools direct buffers in memory that a device can send from, so that large ones are written without a copy. It is the
 * default of every {@link RdmaChannel}, and any thread may allocate and release.
 *
 * <p>It takes at most half of the process's cap, the property {@code dev.nettyrdma.maxRegisteredMemory}. Past that, and
 * for heap buffers, it hands out those of {@link ByteBufAllocator#DEFAULT}.
 */
public final class RdmaByteBufAllocator extends AbstractByteBufAllocator {
    /** The one instance. */
    public static final RdmaByteBufAllocator DEFAULT = new RdmaByteBufAllocator();

    private RdmaByteBufAllocator() {
        super(true);
    }

    // Without Unsafe, the inherited methods would fall back to the heap.

    @Override
    public ByteBuf buffer() {
        return directBuffer();
    }

    @Override
    public ByteBuf buffer(int initialCapacity) {
        return directBuffer(initialCapacity);
    }

    @Override
    public ByteBuf buffer(int initialCapacity, int maxCapacity) {
        return directBuffer(initialCapacity, maxCapacity);
    }

    @Override
    protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
        ByteBuf buffer = RegisteredMemory.get().allocate(this, initialCapacity, maxCapacity);
        return buffer != null
                ? toLeakAwareBuffer(buffer)
                : ByteBufAllocator.DEFAULT.directBuffer(initialCapacity, maxCapacity);
    }

    @Override
    protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
        return ByteBufAllocator.DEFAULT.heapBuffer(initialCapacity, maxCapacity);
    }

    @Override
    public boolean isDirectBufferPooled() {
        return true;
    }
}
