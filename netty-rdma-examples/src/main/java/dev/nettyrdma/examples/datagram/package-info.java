/** A ping and its echo server on unreliable datagrams. */
@NullMarked
package dev.nettyrdma.examples.datagram;

import org.jspecify.annotations.NullMarked;
