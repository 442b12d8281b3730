/**
 * A Netty transport for InfiniBand and RoCE.
 *
 * {@snippet :
 * EventLoopGroup group = new RdmaEventLoopGroup();
 * new ServerBootstrap().group(group).channel(RdmaServerChannel.class);
 * new Bootstrap().group(group).channel(RdmaChannel.class);
 * }
 */
@NullMarked
package dev.nettyrdma;

import org.jspecify.annotations.NullMarked;
