/**
 * Sends and receives unreliable datagrams, over verbs where both ends have a device and otherwise over libfabric's
 * {@code udp}. Start at {@link dev.nettyrdma.datagram.DatagramPort}.
 *
 * <ul>
 *   <li>A <em>port</em> is one bound IP address and port number, with all that a datagram channel needs behind it.
 *   <li>A <em>path</em> is a port's endpoint on one provider. Every port has a udp path, and may have a verbs path.
 *   <li>A <em>verbs name</em> is the address of a verbs datagram endpoint, from {@code fi_getname}. It cannot be
 *       derived from an IP address, and must be inserted in an <em>address vector</em> before it is sent to.
 *   <li>To <em>resolve</em> a peer is to learn its verbs name and choose a path to it. A <em>query</em> over udp asks
 *       for the name, and the <em>answer</em> gives it. A <em>probe</em> is a second query, over verbs, which tests
 *       that path.
 *   <li>A port's <em>id</em> is a random number that is new for each bind, so that peers can detect a restart.
 * </ul>
 *
 * <p>The wire format is in {@code docs/protocol.md}.
 */
@NullMarked
package dev.nettyrdma.datagram;

import org.jspecify.annotations.NullMarked;
