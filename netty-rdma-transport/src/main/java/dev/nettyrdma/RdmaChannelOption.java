package dev.nettyrdma;

import dev.nettyrdma.option.TransportOptions;
import io.netty.channel.ChannelOption;

/** The options that TCP has no name for. {@code SO_RCVBUF}, {@code SO_LINGER} and {@code SO_BACKLOG} apply as usual. */
public final class RdmaChannelOption<T> extends ChannelOption<T> {
    /** The providers for one client or server channel, such as {@code "verbs"}. Unset, those of its event loop. */
    public static final ChannelOption<String> PROVIDERS = TransportOptions.PROVIDERS;

    /** How long a peer may stay silent, probes notwithstanding, before it is given up. 60,000 by default; 0 is never. */
    public static final ChannelOption<Integer> LIVENESS_TIMEOUT_MILLIS = TransportOptions.LIVENESS_TIMEOUT_MILLIS;

    @SuppressWarnings("deprecation") // Netty offers no other constructor to extend, and this one is never called.
    private RdmaChannelOption() {
        super(null);
    }
}
