package dev.nettyrdma;

import dev.nettyrdma.channel.TransportIoHandler;
import dev.nettyrdma.loop.Counters;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.ThreadAwareExecutor;

/**
 * Polls libfabric's queues for one event loop: {@code new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory())}.
 * After activity it spins for a short while, then sleeps in Netty's epoll, so epoll channels can share the loop.
 */
public final class RdmaIoHandler implements IoHandler {

    private final TransportIoHandler handler;

    private RdmaIoHandler(ThreadAwareExecutor executor, RdmaConfig config, Counters counters) {
        handler = new TransportIoHandler(
                executor, config.providerList(), config.spinTime().toNanos(), counters);
    }

    /** Returns a factory with the settings that the system properties give. */
    public static Factory newFactory() {
        return newFactory(RdmaConfig.builder().build());
    }

    /** Returns a factory with these settings. */
    public static Factory newFactory(RdmaConfig config) {
        return new Factory(config);
    }

    /** Makes the handlers of a group, and has their counters. */
    public static final class Factory implements IoHandlerFactory {
        private final RdmaConfig config;
        private final RdmaStats stats = new RdmaStats();

        private Factory(RdmaConfig config) {
            this.config = config;
        }

        /** Returns the counters of all the loops made with this factory. */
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
