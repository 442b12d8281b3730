package dev.nettyrdma.examples.rma;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.RdmaWriteEvent;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.concurrent.Future;

/** Gives each client the store's key. Fetches then pass it by; a store's notice is answered with whether it is intact. */
@ChannelHandler.Sharable
final class BlockServer extends SimpleChannelInboundHandler<ByteBuf> {
    private final RdmaRegion store;

    BlockServer(RdmaRegion store) {
        this.store = store;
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
        ctx.close();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        System.err.println(ctx.channel().remoteAddress() + ": " + cause);
        ctx.close();
    }
}
