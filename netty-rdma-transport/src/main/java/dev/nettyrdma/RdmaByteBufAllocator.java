package dev.nettyrdma;

import dev.nettyrdma.memory.RegisteredMemory;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/**
 * Pools direct buffers in memory that a device can send from, so that large ones are written without a copy. It is the
 * default allocator of this transport's channels, so {@code ctx.alloc()} is normally all that a handler needs. Name it
 * only where a framework would set an allocator of its own:
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "allocator"}
 *
 * <p>It takes at most half of the process's cap, which is the property {@code dev.nettyrdma.maxRegisteredMemory}. Past
 * that, and for heap buffers, it hands out those of {@link ByteBufAllocator#DEFAULT}, which are copied when they are
 * sent.
 *
 * <p>Any thread may allocate a buffer, and any thread may release it.
 */
public final class RdmaByteBufAllocator extends AbstractByteBufAllocator {
    /** The only instance, which all event loops share. */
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
