/**
 * Implements the byte-stream protocol of {@code docs/protocol.md}: framing, flow control, closing and liveness.
 *
 * <p>{@link dev.nettyrdma.stream.Stream} is a state machine with no thread, clock or native call of its own. A stream
 * and its parts are used only by the event loop that owns the connection. The terms:
 *
 * <ul>
 *   <li>A <em>link</em> is a reliable, ordered path for messages. Each message is a <em>frame</em>: a header with all
 *       the control state, then a payload that may be empty.
 *   <li>A <em>hello</em> is the handshake message in which each end announces what it can receive.
 *   <li>A <em>slot</em> is a posted receive buffer, small or large, which one frame fills.
 *   <li>A <em>credit</em> is the peer's permission to send. A frame needs a slot credit, so that the device has a
 *       buffer for it. Its payload needs byte credit from the peer's <em>window</em>, which bounds the unread bytes.
 *   <li>A <em>turn</em> is one iteration of the event loop. Its first write is sent at once. Later ones are
 *       <em>merged</em>: copied into an <em>open frame</em> that is sent when it is full or the turn ends.
 *   <li>To send <em>in place</em> is to send from the writer's buffer without a copy. To <em>lend</em> is to give the
 *       reader a slot's buffer without a copy; the buffer returns to its pool when the reader releases it.
 *   <li>A stream <em>moves</em> when it goes on over another link. A <em>leg</em> is its state on one link, and is
 *       <em>live</em> while it carries the stream.
 *   <li>A <em>note</em> is a control message about one-sided access (RDMA reads and writes). A <em>notice</em> is the
 *       note that tells the peer's application of a write.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.stream;

import org.jspecify.annotations.NullMarked;
