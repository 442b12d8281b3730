/**
 * Implements one-sided access, or RMA: exposing memory to a peer, revoking it, and reading and writing the peer's
 * memory. Start at {@link dev.nettyrdma.rma.OneSidedAccess}.
 *
 * <ul>
 *   <li>A <em>region</em> is memory that its owner lets peers access. It can be shared by all loops.
 *   <li>An <em>exposure</em> is a region's registration in one domain, which means for one loop and one device. The
 *       registration has the <em>key</em> that the device checks.
 *   <li>A <em>grant</em> is one connection's permission to use an exposure. It has a number that both ends know.
 *   <li>A <em>note</em> is a control message of one-sided access. It travels in a frame of its own, in order with the
 *       stream's bytes; see {@code docs/protocol.md}.
 *   <li>A <em>revocation</em> withdraws a region from all peers. Each gets a {@code REVOKE} note, and answers with
 *       {@code RELEASED} once its operations on the region have completed.
 *   <li>A <em>transfer</em> is one read or write that the application asked for. It is posted in <em>pieces</em>, each
 *       of which is one libfabric operation.
 *   <li>A <em>notice</em> is a value that the application attaches to a write. It travels in a {@code WRITTEN} note,
 *       and reaches the owner's pipeline as an event.
 *   <li>The <em>fence</em> is the offset past which the stream may take no bytes for now, so that they cannot overtake
 *       a note or a transfer.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.rma;

import org.jspecify.annotations.NullMarked;
