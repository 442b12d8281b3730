import dev.nettyrdma.*;
import io.netty.bootstrap.*;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;
import io.netty.util.concurrent.Future;

class Owner extends ChannelInboundHandlerAdapter {
    public void channelActive(ChannelHandlerContext ctx) {
        var channel = (RdmaChannel) ctx.channel();
        {{docs/one-sided.md#one-sided-reads-and-writes java 1}}
    }

    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof RdmaWriteEvent write) {
            IO.println("notice " + write.notice());
        }
    }

    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        IO.println("the owner caught " + cause);
        finished.countDown();
    }
}

class Peer extends SimpleChannelInboundHandler<ByteBuf> {
    protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
        var channel = (RdmaChannel) ctx.channel();
        long offset = 100;
        long notice = 7;
        int length = Integer.BYTES;
        ByteBuf source = ctx.alloc().buffer().writeInt(42);
        ByteBuf target = ctx.alloc().buffer();
        {{docs/one-sided.md#one-sided-reads-and-writes java 2}}
        read.addListener(done -> {
            IO.println("read " + target.readInt());
            ctx.close().addListener(closed -> finished.countDown());
        });
    }
}

final CountDownLatch finished = new CountDownLatch(1);

void main(String[] args) throws Exception {
    var group = new RdmaEventLoopGroup(1);
    var listener = new ServerBootstrap().group(group).channel(RdmaServerChannel.class)
            .childHandler(new ChannelInitializer<RdmaChannel>() {
                protected void initChannel(RdmaChannel channel) {
                    channel.pipeline().addLast(new Owner());
                }
            }).bind(args[0], 0).sync().channel();
    new Bootstrap().group(group).channel(RdmaChannel.class).handler(new Peer()).connect(listener.localAddress()).sync();
    finished.await();
    System.exit(0);
}
