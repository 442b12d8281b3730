/** The {@code netty-rdma} command. */
@NullMarked
package dev.nettyrdma.examples;

import org.jspecify.annotations.NullMarked;
