package dev.nettyrdma.option;

import io.netty.channel.ChannelOption;

/**
 * Defines the transport's own channel options. Users reach them through {@code RdmaChannelOption}, which this package may
 * not depend on. To add an option:
 *
 * <ol>
 *   <li>define it here, and publish it in {@code RdmaChannelOption};
 *   <li>give it a default in the constructor of each channel's config, such as {@link RdmaChannelConfig};
 *   <li>read it with {@link OptionTable#get}. A connection takes its options in {@code StreamCarrier.configure}, which
 *       runs again whenever one changes;
 *   <li>if a connection reads it, list it in {@code HiddenChannelCarrier}, so that it also reaches a channel that has moved
 *       to another loop.
 * </ol>
 */
public final class TransportOptions {
    public static final ChannelOption<String> PROVIDERS = define("PROVIDERS");
    public static final ChannelOption<Integer> LIVENESS_TIMEOUT_MILLIS = define("LIVENESS_TIMEOUT_MILLIS");

    private TransportOptions() {}

    /** Names the option after the public class, as {@code ChannelOption.valueOf(Class, String)} would. */
    private static <T> ChannelOption<T> define(String name) {
        return ChannelOption.valueOf("dev.nettyrdma.RdmaChannelOption#" + name);
    }
}
