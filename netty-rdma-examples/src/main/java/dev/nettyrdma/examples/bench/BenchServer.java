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

/**
 * The server of every workload. A connection's first byte selects one of the services below. The server echoes that
 * byte, which tells the client that it may begin.
 */
final class BenchServer {
    /** Sends back everything that it reads. */
    static final byte ECHO = 'e';

    /** Discards everything that it reads. */
    static final byte SINK = 's';

    /** Closes the connection when it reads anything more. */
    static final byte CLOSE = 'c';

    /** Answers each request with the server's {@link ResourceUsage}, its multi-loop port and its gRPC port. */
    static final byte USAGE = 'u';

    /** Answers each request with the descriptor of a region that the client may read and write. */
    static final byte REGION = 'r';

    static final int MULTI_LOOP_THREADS = 4;

    private final RdmaRegion region = RdmaRegion.allocate(1 << 20, RdmaRegion.Access.READ_WRITE);

    private int multiLoopPort;
    private int grpcPort;

    /**
     * Starts three listeners: one with a single event loop, one with several, and one for gRPC. They take consecutive
     * ports from the given one, or any free ports if that is 0. Returns the address of the first.
     */
    InetSocketAddress start(Transport transport, InetSocketAddress address) throws InterruptedException, IOException {
        multiLoopPort =
                listen(transport, MULTI_LOOP_THREADS, offsetPort(address, 1)).getPort();
        grpcPort = StoreServer.builder(transport.newGroup(1), transport.serverType(), offsetPort(address, 2))
                .directExecutor()
                .build()
                .start()
                .getPort();
        return listen(transport, 1, address);
    }

    private static InetSocketAddress offsetPort(InetSocketAddress address, int ports) {
        return new InetSocketAddress(address.getAddress(), address.getPort() == 0 ? 0 : address.getPort() + ports);
    }

    private InetSocketAddress listen(Transport transport, int loops, InetSocketAddress address)
            throws InterruptedException {
        return transport.listen(transport.newGroup(loops), new ServiceSelector(), address);
    }

    /** Reads a connection's first byte, and replaces itself with the handler of that service. */
    @ChannelHandler.Sharable
    private final class ServiceSelector extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            byte service = ((ByteBuf) message).getByte(0);
            ctx.writeAndFlush(message);
            ctx.pipeline().replace(this, null, service == ECHO ? new EchoServerHandler() : new ServiceHandler(service));
        }
    }

    /** Serves {@link #SINK}, {@link #CLOSE}, {@link #USAGE} or {@link #REGION}. */
    private final class ServiceHandler extends SimpleChannelInboundHandler<ByteBuf> {
        private final byte service;

        ServiceHandler(byte service) {
            this.service = service;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
            if (service == REGION) {
                Future<RdmaRemoteRegion> exposed = ((RdmaChannel) ctx.channel()).expose(region);
                exposed.addListener(done ->
                        ctx.writeAndFlush(exposed.get().encode(ctx.alloc().buffer())));
            } else if (service == CLOSE) {
                ctx.close();
            } else if (service == USAGE) {
                ctx.writeAndFlush(ResourceUsage.now()
                        .write(ctx.alloc().buffer())
                        .writeInt(multiLoopPort)
                        .writeInt(grpcPort));
            }
        }
    }
}
