package dev.nettyrdma.memory;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;

/** Wraps buffers for Netty's leak detector. It extends an allocator only because that method is protected. */
abstract class LeakTracking extends AbstractByteBufAllocator {
    private LeakTracking() {}

    static ByteBuf track(ByteBuf buffer) {
        return toLeakAwareBuffer(buffer);
    }
}
