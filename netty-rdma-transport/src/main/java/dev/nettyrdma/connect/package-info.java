/**
 * Establishes connections: it listens, accepts, and connects over the first provider that works. The result on either
 * side is a {@link dev.nettyrdma.connect.Connection}. A client starts at
 * {@link dev.nettyrdma.connect.FallbackConnector}, and a server at {@link dev.nettyrdma.connect.Listener}.
 *
 * <ul>
 *   <li>The <em>handshake</em> is the exchange of two <em>hellos</em>, which travel as the private data of
 *       {@code fi_connect} and {@code fi_accept}. Each announces its sender's protocol versions, receive buffers and
 *       window; see {@code docs/protocol.md}.
 *   <li>An <em>attempt</em> is a client's try at one provider. A <em>fallback</em> is the move to the next provider in
 *       the list.
 *   <li>A <em>request</em> is the server's view of a client that has sent its hello. It is <em>settled</em> once it has
 *       been accepted or rejected.
 *   <li>A <em>join</em> is a request for another link of an existing stream. A {@link dev.nettyrdma.connect.Mover} at
 *       each end sees to those.
 *   <li>A listening endpoint is <em>retired</em> when it takes no more requests, but must stay open for those that are
 *       not yet settled.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.connect;

import org.jspecify.annotations.NullMarked;
