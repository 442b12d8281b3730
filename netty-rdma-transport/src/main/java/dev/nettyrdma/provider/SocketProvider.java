package dev.nettyrdma.provider;

/**
 * Plain kernel TCP with no framing of ours, so that the peer can be any program. libfabric has no part in it: the
 * {@code carrier} package serves it with Netty's epoll channels.
 */
public final class SocketProvider extends Provider {
    SocketProvider() {
        super("socket");
    }
}
