/**
 * One-sided access, or RMA: exposing memory to a peer, revoking it, and reading and writing the peer's memory. Start at
 * {@link dev.nettyrdma.rma.OneSidedAccess}.
 */
@NullMarked
package dev.nettyrdma.rma;

import org.jspecify.annotations.NullMarked;
