package dev.nettyrdma;

import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * Event loops for {@link RdmaChannel} and {@link RdmaServerChannel}. A loop opens a device, and pins memory, only while
 * it has connections. Any other kind of group works too, given {@link RdmaIoHandler#newFactory()}.
 */
public final class RdmaEventLoopGroup extends MultiThreadIoEventLoopGroup {
    private final RdmaStats stats;

    /** Makes Netty's default number of loops. */
    public RdmaEventLoopGroup() {
        this(0);
    }

    /** Makes this many loops; 0 means Netty's default number. */
    public RdmaEventLoopGroup(int threads) {
        this(threads, RdmaConfig.builder().build());
    }

    /** Makes this many loops, with these settings. */
    public RdmaEventLoopGroup(int threads, RdmaConfig config) {
        this(threads, null, config);
    }

    /** Makes this many loops, on threads from this factory. */
    public RdmaEventLoopGroup(int threads, ThreadFactory threadFactory) {
        this(threads, threadFactory, RdmaConfig.builder().build());
    }

    /** Makes this many loops, with these settings, on threads from this factory or else from Netty's. */
    public RdmaEventLoopGroup(int threads, @Nullable ThreadFactory threadFactory, RdmaConfig config) {
        this(threads, threadFactory, RdmaIoHandler.newFactory(config));
    }

    private RdmaEventLoopGroup(int threads, @Nullable ThreadFactory threadFactory, RdmaIoHandler.Factory factory) {
        super(threads, threadFactory, factory);
        stats = factory.stats();
    }

    /** Returns the counters of this group's loops. */
    public RdmaStats stats() {
        return stats;
    }

    @Override
    protected IoEventLoop newChild(Executor executor, IoHandlerFactory factory, Object... args) {
        return new RdmaEventLoop(this, executor, factory);
    }
}
