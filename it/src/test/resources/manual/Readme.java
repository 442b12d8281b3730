import dev.nettyrdma.*;
import io.netty.bootstrap.*;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;

void main(String[] args) throws Exception {
    {{README.md#netty-rdma java 1}}
    var listener = server.childHandler(new SimpleChannelInboundHandler<ByteBuf>() {
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
            IO.println("read " + message.readInt());
            System.exit(0);
        }
    }).bind(args[0], 0).sync().channel();
    var channel = client.handler(new ChannelInboundHandlerAdapter()).connect(listener.localAddress()).sync().channel();
    channel.writeAndFlush(channel.alloc().buffer().writeInt(42));
}
