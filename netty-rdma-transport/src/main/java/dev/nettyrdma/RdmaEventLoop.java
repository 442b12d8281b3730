package dev.nettyrdma;

import io.netty.channel.IoEventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.SingleThreadIoEventLoop;
import java.util.concurrent.Executor;

/** A loop of an {@link RdmaEventLoopGroup}. It serves Netty's epoll channels too. */
public final class RdmaEventLoop extends SingleThreadIoEventLoop {
    RdmaEventLoop(IoEventLoopGroup parent, Executor executor, IoHandlerFactory factory) {
        super(parent, executor, factory);
    }
}
