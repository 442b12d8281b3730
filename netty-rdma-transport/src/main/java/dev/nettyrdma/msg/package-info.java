/**
 * Carries a stream's frames over a connected endpoint ({@code FI_EP_MSG}), one for each connection. Start at
 * {@link dev.nettyrdma.msg.MsgLink}. Unless a method says otherwise, everything here runs on the connection's event
 * loop.
 *
 * <ul>
 *   <li>A <em>frame</em> is one message of the stream protocol, and a <em>link</em> moves one connection's frames. The
 *       link's <em>owner</em> is the object that it reports to.
 *   <li>A <em>domain</em> is libfabric's handle on a device. A loop's endpoints on that device share the domain, its
 *       queues and its registered memory, all of which a {@code LoopDomain} holds.
 *   <li>To <em>post</em> an operation is to hand it to the provider. Its <em>context</em> is the number that comes back
 *       in its completion.
 *   <li>A <em>tail</em> is an application's buffer that is sent in place, without a copy, as the end of a frame.
 *   <li>A link is <em>broken</em> from its first error or disconnect. Its owner is told once the queues have been
 *       drained, and then closes it.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.msg;

import org.jspecify.annotations.NullMarked;
