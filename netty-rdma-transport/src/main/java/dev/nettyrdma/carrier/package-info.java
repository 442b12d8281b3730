/**
 * Moves a connected channel's bytes: over a libfabric connection, over a plain socket, or through a relay to another
 * loop. Start at {@link dev.nettyrdma.carrier.Carrier}.
 */
@NullMarked
package dev.nettyrdma.carrier;

import org.jspecify.annotations.NullMarked;
