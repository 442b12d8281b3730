/**
 * Gets from an address to a {@link dev.nettyrdma.connect.Connection}: listening, accepting, and connecting over the first
 * provider that works.
 */
@NullMarked
package dev.nettyrdma.connect;

import org.jspecify.annotations.NullMarked;
