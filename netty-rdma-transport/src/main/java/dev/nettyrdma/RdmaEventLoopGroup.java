package dev.nettyrdma;

import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * The event loops for {@link RdmaChannel}, {@link RdmaServerChannel} and {@link RdmaDatagramChannel}. A loop opens a
 * device, and pins memory, only while it has connections. Any other kind of group works too if it is given
 * {@link RdmaIoHandler#newFactory()}.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "group"}
 *
 * <p>Any thread may call a group's methods.
 */
public final class RdmaEventLoopGroup extends MultiThreadIoEventLoopGroup {
    private final RdmaStats stats;

    /**
     * Makes Netty's default number of loops, with the settings that the system properties give.
     *
     * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value
     */
    public RdmaEventLoopGroup() {
        this(0);
    }

    /**
     * Makes loops with the settings that the system properties give.
     *
     * @param threads the number of loops, or 0 for Netty's default
     * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value, or the number of loops is
     *     negative
     */
    public RdmaEventLoopGroup(int threads) {
        this(threads, RdmaConfig.builder().build());
    }

    /**
     * Makes loops with the given settings.
     *
     * @param threads the number of loops, or 0 for Netty's default
     * @param config the settings of the loops
     * @throws IllegalArgumentException if the number of loops is negative
     */
    public RdmaEventLoopGroup(int threads, RdmaConfig config) {
        this(threads, null, config);
    }

    /**
     * Makes loops on the caller's threads, with the settings that the system properties give.
     *
     * @param threads the number of loops, or 0 for Netty's default
     * @param threadFactory makes the loops' threads, and may for example pin each to a core
     * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value, or the number of loops is
     *     negative
     */
    public RdmaEventLoopGroup(int threads, ThreadFactory threadFactory) {
        this(threads, threadFactory, RdmaConfig.builder().build());
    }

    /**
     * Makes loops on the caller's threads, with the given settings.
     *
     * @param threads the number of loops, or 0 for Netty's default
     * @param threadFactory makes the loops' threads, or is null for Netty's default
     * @param config the settings of the loops
     * @throws IllegalArgumentException if the number of loops is negative
     */
    public RdmaEventLoopGroup(int threads, @Nullable ThreadFactory threadFactory, RdmaConfig config) {
        this(threads, threadFactory, RdmaIoHandler.newFactory(config));
    }

    private RdmaEventLoopGroup(int threads, @Nullable ThreadFactory threadFactory, RdmaIoHandler.Factory factory) {
        super(threads, threadFactory, factory);
        stats = factory.stats();
    }

    /** {@return the live counters of this group's loops} */
    public RdmaStats stats() {
        return stats;
    }

    @Override
    protected IoEventLoop newChild(Executor executor, IoHandlerFactory factory, Object... args) {
        return new RdmaEventLoop(this, executor, factory);
    }
}
