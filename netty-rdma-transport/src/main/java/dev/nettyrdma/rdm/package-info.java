/**
 * Carries a stream's frames over a reliable-datagram endpoint ({@code FI_EP_RDM}) that the connections of a loop share.
 * Start at {@code RdmLink}.
 */
@NullMarked
package dev.nettyrdma.rdm;

import org.jspecify.annotations.NullMarked;
