package dev.nettyrdma;

import dev.nettyrdma.carrier.EpollSockets;
import dev.nettyrdma.channel.TransportIoHandler;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.EpollDelegate;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.util.concurrent.ThreadAwareExecutor;

/**
 * Polls libfabric's queues for one event loop. After activity it spins for a short while, and then it sleeps in Netty's
 * epoll handler, so epoll channels can share the loop. Use its factory where a program or a framework builds its own
 * kind of group; otherwise {@link RdmaEventLoopGroup} is shorter.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "handler"}
 *
 * <p>Any thread may make a factory. The handler's own methods are for Netty, which calls all but {@link #wakeup} and
 * {@link #isCompatible} on the loop's thread.
 */
public final class RdmaIoHandler implements IoHandler {

    private final TransportIoHandler handler;

    private RdmaIoHandler(ThreadAwareExecutor executor, RdmaConfig config, Counters counters) {
        handler = new TransportIoHandler(
                executor,
                new EpollDelegate(EpollIoHandler.newFactory().newHandler(executor)),
                new EpollSockets(),
                config.settings(),
                counters);
    }

    /**
     * Makes a factory with the settings that the system properties give.
     *
     * @return a factory with counters of its own
     * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value
     * @throws UnsatisfiedLinkError if Netty is too old, or its modules have versions that do not fit together
     */
    public static Factory newFactory() {
        return newFactory(RdmaConfig.builder().build());
    }

    /**
     * Makes a factory with the given settings.
     *
     * @param config the settings of the loops
     * @return a factory with counters of its own
     * @throws UnsatisfiedLinkError if Netty is too old, or its modules have versions that do not fit together
     */
    public static Factory newFactory(RdmaConfig config) {
        LinkageError failure = NettyVersions.failure();
        if (failure != null) {
            throw failure;
        }
        return new Factory(config);
    }

    /** Makes the handlers of a group's loops, and keeps their counters. Any thread may use it. */
    public static final class Factory implements IoHandlerFactory {
        private final RdmaConfig config;
        private final RdmaStats stats = new RdmaStats();

        private Factory(RdmaConfig config) {
            this.config = config;
        }

        /** {@return the live counters of all the loops that were made with this factory} */
        public RdmaStats stats() {
            return stats;
        }

        @Override
        public IoHandler newHandler(ThreadAwareExecutor executor) {
            return new RdmaIoHandler(executor, config, stats.addLoop());
        }

        @Override
        public boolean isChangingThreadSupported() {
            return true;
        }
    }

    @Override
    public void initialize() {
        handler.initialize();
    }

    @Override
    public int run(IoHandlerContext context) {
        return handler.run(context);
    }

    @Override
    public IoRegistration register(IoHandle handle) throws Exception {
        return handler.register(handle);
    }

    @Override
    public void wakeup() {
        handler.wakeup();
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return handler.isCompatible(handleType);
    }

    @Override
    public void prepareToDestroy() {
        handler.prepareToDestroy();
    }

    @Override
    public void destroy() {
        handler.destroy();
    }
}
