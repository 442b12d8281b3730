package dev.nettyrdma;

import io.netty.channel.IoEventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.SingleThreadIoEventLoop;
import java.util.concurrent.Executor;

/**
 * One loop of an {@link RdmaEventLoopGroup}, which makes it. It polls libfabric's queues for its channels, and can
 * serve Netty's epoll channels beside them. As with any event loop, any thread may give it tasks.
 */
public final class RdmaEventLoop extends SingleThreadIoEventLoop {
    RdmaEventLoop(IoEventLoopGroup parent, Executor executor, IoHandlerFactory factory) {
        super(parent, executor, factory);
    }
}
