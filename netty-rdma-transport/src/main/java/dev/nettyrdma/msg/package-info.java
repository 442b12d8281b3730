/**
 * Carries a stream's frames over a connected endpoint ({@code FI_EP_MSG}), and keeps the domain and the queues that a
 * loop's endpoints share. Start at {@link dev.nettyrdma.msg.MsgLink}.
 */
@NullMarked
package dev.nettyrdma.msg;

import org.jspecify.annotations.NullMarked;
