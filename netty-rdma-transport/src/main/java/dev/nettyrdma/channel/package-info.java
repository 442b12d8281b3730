/**
 * Implements Netty's channel contract: registering, connecting, accepting, reading, writing and closing. Each public
 * channel forwards to a {@link dev.nettyrdma.channel.ChannelCore} here, which is the place to start. Unless a class or
 * method says otherwise, it is used only on its channel's event loop.
 *
 * <ul>
 *   <li>A <em>core</em> is the implementation of one public channel.
 *   <li>A <em>carrier</em> moves a connected channel's bytes over libfabric. It <em>takes</em>
 *       written bytes from the outbound buffer, and <em>releases</em> them when it no longer needs their buffers.
 *   <li>The <em>home loop</em> of a connection, listener or datagram port is the event loop that made it, and the only
 *       one that may use it.
 *   <li>A <em>relay</em> is the carrier of a channel that is registered with a loop other than its connection's home
 *       loop. It forwards to a <em>twin</em>: a hidden second channel on the home loop, which takes over the
 *       connection. See {@link dev.nettyrdma.carrier.RelayCarrier}.
 *   <li>A <em>turn</em> is one pass of an event loop over its connections. After a connection's first flush in a turn,
 *       small writes are <em>merged</em> into one <em>open frame</em>, which is sent when it is full or the turn ends.
 *   <li>A <em>send in place</em> is a zero-copy send: the provider reads the application's buffer, which must stay
 *       allocated until the send completes.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.channel;

import org.jspecify.annotations.NullMarked;
