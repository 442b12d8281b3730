package dev.nettyrdma.memory;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;

/** Reaches Netty's leak detector, which only allocators may do. */
abstract class LeakTracking extends AbstractByteBufAllocator {
    private LeakTracking() {}

    static ByteBuf track(ByteBuf buffer) {
        return toLeakAwareBuffer(buffer);
    }
}
