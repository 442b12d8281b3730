package dev.nettyrdma.examples.rma;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.RdmaWriteEvent;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;

/**
 * Exposes a region of memory, the store, to each client, and sends it the descriptor with which to read and write there.
 *
 * <p>A client's reads never reach this handler. Its writes carry a notice, so each raises an {@link RdmaWriteEvent},
 * which is answered with one byte that says whether the block's checksum matched.
 */
@ChannelHandler.Sharable
public final class BlockServer extends SimpleChannelInboundHandler<ByteBuf> {
    private final RdmaRegion store;

    private BlockServer(RdmaRegion store) {
        this.store = store;
    }

    /** Starts a server on an {@link dev.nettyrdma.RdmaEventLoopGroup}, and returns its channel once it is bound. */
    public static Channel bind(EventLoopGroup group, InetSocketAddress address, RdmaRegion store)
            throws InterruptedException {
        return new ServerBootstrap()
                .group(group)
                .channel(RdmaServerChannel.class)
                .childHandler(new BlockServer(store))
                .bind(address)
                .sync()
                .channel();
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        Future<RdmaRemoteRegion> exposed = ((RdmaChannel) ctx.channel()).expose(store);
        exposed.addListener(done -> {
            if (exposed.isSuccess()) {
                ctx.writeAndFlush(exposed.getNow().encode(ctx.alloc().buffer()));
            } else {
                exceptionCaught(ctx, exposed.cause());
            }
        });
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof RdmaWriteEvent write) {
            boolean intact = Blocks.isIntact(
                    store.segment().asSlice(write.offset(), write.length()).asByteBuffer());
            ctx.writeAndFlush(ctx.alloc().buffer(1).writeBoolean(intact));
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, ByteBuf unexpected) {
        // A block client sends nothing on the byte stream, so this peer speaks some other protocol.
        ctx.close();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        System.err.println(ctx.channel().remoteAddress() + ": " + cause);
        ctx.close();
    }
}
