import dev.nettyrdma.*;
import io.netty.bootstrap.*;
import io.netty.channel.*;
import io.netty.channel.Channel;
import io.netty.channel.socket.DatagramPacket;

void main(String[] args) throws Exception {
    var address = new InetSocketAddress(args[0], 0);
    var handler = new SimpleChannelInboundHandler<DatagramPacket>() {
        protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
            IO.println("read " + packet.content().readInt());
            System.exit(0);
        }
    };
    {{docs/datagrams.md#datagrams java 1}}

    var self = (InetSocketAddress) channel.localAddress();
    channel.writeAndFlush(new DatagramPacket(channel.alloc().buffer().writeInt(42), self));
}
