package dev.nettyrdma;

import dev.nettyrdma.option.TransportOptions;
import io.netty.channel.ChannelOption;

/**
 * The channel options that TCP has no name for. Netty's own, such as {@code SO_RCVBUF}, {@code SO_LINGER} and
 * {@code SO_BACKLOG}, apply as usual. Any thread may set an option.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "options"}
 *
 * @param <T> the type of the option's value
 */
public final class RdmaChannelOption<T> extends ChannelOption<T> {
    /**
     * The providers of one client, server or datagram channel, in order of preference, such as {@code "verbs,tcp"}. It
     * must be set before the channel connects or binds. By default a channel uses those of its event loop's
     * {@link RdmaConfig}. A datagram channel ignores the order, and prefers verbs if that is listed.
     */
    public static final ChannelOption<String> PROVIDERS = TransportOptions.PROVIDERS;

    /**
     * How long a peer may stay silent before its channel fails and closes. An idle peer is probed, so only one that is
     * dead, unreachable or blocked is silent. 0 turns the check off. The default is what {@code TCP_USER_TIMEOUT}
     * or the keep-alive times come to, if those are set, and otherwise 60,000.
     */
    public static final ChannelOption<Integer> LIVENESS_TIMEOUT_MILLIS = TransportOptions.LIVENESS_TIMEOUT_MILLIS;

    @SuppressWarnings("deprecation") // Netty offers no other constructor to extend, and this one is never called.
    private RdmaChannelOption() {
        super(null);
    }
}
