/**
 * A Netty transport for InfiniBand and RoCE. A program changes its group to an {@link dev.nettyrdma.RdmaEventLoopGroup}
 * and its channels to {@link dev.nettyrdma.RdmaServerChannel} and {@link dev.nettyrdma.RdmaChannel}, and keeps its
 * pipelines.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "server"}
 */
@NullMarked
package dev.nettyrdma;

import org.jspecify.annotations.NullMarked;
