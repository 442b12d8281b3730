/**
 * Carries a stream's frames over a reliable-datagram endpoint ({@code FI_EP_RDM}) that the connections of a loop share.
 * Start at {@code RdmLink}; {@code docs/protocol.md} has the wire format. The links and their endpoint are used only on
 * that loop's thread.
 *
 * <ul>
 *   <li>The <em>control connection</em> is a connection on the {@code tcp} provider that accompanies each link. It
 *       carries the handshake and the doorbell, and its end is the link's disconnect.
 *   <li>An <em>offer</em> is the part of the handshake that gives one end's endpoint name and token.
 *   <li>A <em>token</em> is a secret number that identifies a connection at its receiving end. A message's <em>tag</em>
 *       is the receiver's token plus the message's sequence number.
 *   <li>The <em>opening message</em> is message 0 in each direction. It is empty, and proves that the path works.
 *   <li>A <em>peer</em> is the endpoint at the other end. Many links can lead to the same peer.
 *   <li>The <em>doorbell</em> wakes a peer's loop, which has no descriptor for its endpoint to sleep on. To
 *       <em>ring</em> it is to send one byte on a control connection.
 *   <li>A <em>sleep notice</em> is an empty message that tells a peer to ring from now on.
 *   <li>A <em>self-test</em> is a message that an endpoint sends to itself, to see whether a dead peer has blocked its
 *       queue.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.rdm;

import org.jspecify.annotations.NullMarked;
