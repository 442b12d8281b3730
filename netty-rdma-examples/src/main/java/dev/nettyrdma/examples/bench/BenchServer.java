package dev.nettyrdma.examples.bench;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.echo.EchoServerHandler;
import dev.nettyrdma.examples.rpc.StoreServer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;

/** The server of every workload. A connection's first byte chooses its service, and is echoed once that is set up. */
final class BenchServer {
    static final byte ECHO = 'e';
    static final byte SINK = 's';

    /** Answers each byte with the server's {@link Usage} and the ports of its listener with four loops and of gRPC. */
    static final byte USAGE = 'u';

    /** Answers each byte with a region. */
    static final byte REGION = 'r';

    static final int WIDE_LOOPS = 4;

    private final RdmaRegion region = RdmaRegion.allocate(1 << 20, RdmaRegion.Access.READ_WRITE);

    private int widePort;
    private int grpcPort;

    /** Returns the address of the listener with one loop. The others have the next ports, if this one was chosen. */
    InetSocketAddress start(Transport transport, InetSocketAddress address) throws InterruptedException, IOException {
        widePort = listen(transport, WIDE_LOOPS, after(address, 1)).getPort();
        grpcPort = StoreServer.builder(transport.newGroup(1), transport.serverType(), after(address, 2))
                .directExecutor()
                .build()
                .start()
                .getPort();
        return listen(transport, 1, address);
    }

    private static InetSocketAddress after(InetSocketAddress address, int ports) {
        return new InetSocketAddress(address.getAddress(), address.getPort() == 0 ? 0 : address.getPort() + ports);
    }

    private InetSocketAddress listen(Transport transport, int loops, InetSocketAddress address)
            throws InterruptedException {
        return transport.listen(transport.newGroup(loops), new Chooser(), address);
    }

    @ChannelHandler.Sharable
    private final class Chooser extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            byte service = ((ByteBuf) message).getByte(0);
            ctx.writeAndFlush(message);
            ctx.pipeline().replace(this, null, service == ECHO ? new EchoServerHandler() : new Sink(service));
        }
    }

    private final class Sink extends SimpleChannelInboundHandler<ByteBuf> {
        private final byte service;

        Sink(byte service) {
            this.service = service;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
            if (service == REGION) {
                Future<RdmaRemoteRegion> exposed = ((RdmaChannel) ctx.channel()).expose(region);
                exposed.addListener(done ->
                        ctx.writeAndFlush(exposed.get().encode(ctx.alloc().buffer())));
            } else if (service == USAGE) {
                ctx.writeAndFlush(Usage.now()
                        .write(ctx.alloc().buffer())
                        .writeInt(widePort)
                        .writeInt(grpcPort));
            }
        }
    }
}
