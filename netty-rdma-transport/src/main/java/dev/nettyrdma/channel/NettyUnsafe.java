package dev.nettyrdma.channel;

import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import java.net.SocketAddress;

/**
 * A channel's {@code AbstractUnsafe}, with the methods that a {@link ChannelCore} needs beyond {@link Channel.Unsafe}.
 * Netty makes that class protected, so only a class nested in the public channel can extend it. That nested class
 * implements this interface to give the core access.
 */
public interface NettyUnsafe extends Channel.Unsafe {
    /** Runs Netty's own {@code flush0}, which passes the flushed messages to {@code doWrite} and handles its errors. */
    void writeFlushed();

    /** Runs Netty's half-close, which fails the unwritten messages, calls {@code doShutdownOutput} and fires the event. */
    void shutdownOutput(ChannelPromise promise);

    /** Adds the remote address to the message of a failed connect, as Netty's own channels do. */
    Throwable annotateConnectFailure(Throwable cause, SocketAddress remote);
}
