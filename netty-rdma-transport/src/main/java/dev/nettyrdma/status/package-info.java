/**
 * Lets an operator see which connection is on what. The channels enter themselves in the
 * {@link dev.nettyrdma.status.Census}, and the {@link dev.nettyrdma.status.StatusPublisher} shows that through JMX and to
 * {@code netty-rdma status}.
 */
@NullMarked
package dev.nettyrdma.status;

import org.jspecify.annotations.NullMarked;
