/** Reactor Netty, and so Spring WebFlux, on netty-rdma. */
@NullMarked
package dev.nettyrdma.reactor;

import org.jspecify.annotations.NullMarked;
