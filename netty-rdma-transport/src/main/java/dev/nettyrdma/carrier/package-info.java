/**
 * Moves the bytes of a connected channel, so that the channel's own code is the same whatever lies beneath it. Start at
 * {@link dev.nettyrdma.carrier.Carrier}.
 *
 * <ul>
 *   <li>A <em>carrier</em> sends and receives for one channel, which is its <em>owner</em>. There are two kinds: over a
 *       libfabric connection, and the relay. A channel on a plain TCP socket has a
 *       {@link dev.nettyrdma.carrier.SocketCarrier} instead, which only passes calls and events through.
 *   <li>The <em>home loop</em> of a libfabric connection is the event loop that made it. The connection's endpoint
 *       belongs to a libfabric domain of that loop, so no other thread may use it.
 *   <li>A <em>relay</em> is the carrier of a channel that is registered with a loop other than its connection's home
 *       loop. It passes the bytes between the two loops.
 *   <li>The <em>twin</em> is a second {@code RdmaChannel} that is registered with the home loop and takes over the
 *       connection there. The relay reads from it and writes to it.
 *   <li>A <em>hidden channel</em> is a Netty channel that a carrier uses and the application never sees: a twin, or the
 *       epoll channel of a plain socket.
 *   <li>A <em>turn</em> is one pass of an event loop over its connections: it collects completions, notifies the
 *       channels, and then sends the merged writes and the flow-control credits.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.carrier;

import org.jspecify.annotations.NullMarked;
