/** Vert.x 5 on netty-rdma. */
@NullMarked
package dev.nettyrdma.vertx;

import org.jspecify.annotations.NullMarked;
