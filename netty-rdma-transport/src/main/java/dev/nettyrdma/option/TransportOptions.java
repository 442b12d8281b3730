package dev.nettyrdma.option;

import io.netty.channel.ChannelOption;

/**
 * Defines the transport's own channel options. Users reach them through {@code RdmaChannelOption}, which this package may
 * not depend on. To add an option:
 *
 * <ol>
 *   <li>Define it here, and publish it in {@code RdmaChannelOption}.
 *   <li>Declare it, with its default, in the config of each channel type on which it has an effect. For an option of a
 *       connection that is {@link RdmaChannelConfig} alone, and servers set it with {@code childOption}. On the other
 *       types Netty then warns that it is unknown.
 *   <li>Validate it in {@code OptionTable.set}. That refuses negative numbers, and takes any string for a list of
 *       providers.
 *   <li>Read it with {@link OptionTable#get} in {@code StreamCarrier.configure}, which runs again whenever an option
 *       changes. It first runs after the handshake, when frames may already have arrived, so the stream needs a default
 *       of its own. A value that the hello announces must instead go the way of {@code StreamSink.window}.
 *   <li>List it in {@code RelayCarrier.FORWARDED_OPTIONS}. A channel that has moved to another loop leaves its
 *       connection with a hidden channel, which would otherwise use the default.
 *   <li>Add it to {@code OptionsTest} and to {@code docs/operations.md}.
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
