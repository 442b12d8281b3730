package dev.nettyrdma;

import io.netty.channel.ChannelOption;

/** The options that TCP has no name for. {@code SO_RCVBUF}, {@code SO_LINGER} and {@code SO_BACKLOG} apply as usual. */
public final class RdmaChannelOption {
    /** The providers for one client or server channel, such as {@code "verbs"}. Unset, those of its event loop. */
    public static final ChannelOption<String> PROVIDERS = ChannelOption.valueOf(RdmaChannelOption.class, "PROVIDERS");

    /** How long a peer may stay silent, probes notwithstanding, before it is given up. 60,000 by default; 0 is never. */
    public static final ChannelOption<Integer> LIVENESS_TIMEOUT_MILLIS =
            ChannelOption.valueOf(RdmaChannelOption.class, "LIVENESS_TIMEOUT_MILLIS");

    private RdmaChannelOption() {}
}
