/**
 * Implements Netty's channel contract: registering, connecting, accepting, reading, writing and closing. Each public
 * channel forwards to a {@link dev.nettyrdma.channel.ChannelCore} here.
 */
@NullMarked
package dev.nettyrdma.channel;

import org.jspecify.annotations.NullMarked;
