package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.connect.Mover;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** Gives the doctor a look at a channel's paths. */
public final class PathCalls {
    private PathCalls() {}

    /** Returns what moves a connected {@code RdmaChannel}'s stream, or null if that cannot move. Call this on its loop. */
    public static @Nullable Mover moverOf(Channel channel) {
        SocketChannelCore core = ((ForwardingUnsafe) channel.unsafe()).core();
        return core.socket() == null && core.carrier() instanceof StreamCarrier stream ? stream.mover() : null;
    }
}
