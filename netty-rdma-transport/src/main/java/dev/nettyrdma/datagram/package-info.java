/**
 * Sends and receives unreliable datagrams, over verbs where both ends have a device and otherwise over libfabric's
 * {@code udp}. Start at {@link dev.nettyrdma.datagram.DatagramPort}.
 */
@NullMarked
package dev.nettyrdma.datagram;

import org.jspecify.annotations.NullMarked;
