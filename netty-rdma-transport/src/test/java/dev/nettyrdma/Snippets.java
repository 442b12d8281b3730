package dev.nettyrdma;

import dev.nettyrdma.micrometer.RdmaMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.DatagramPacket;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The examples that the public Javadoc shows. The build compiles them, and {@code it/installed-jars} runs them. */
final class Snippets {
    private Snippets() {}

    static Bootstrap availability() {
        // @start region="availability"
        Bootstrap bootstrap = new Bootstrap();
        if (Rdma.isAvailable() && Rdma.hasDevice()) {
            bootstrap.group(new RdmaEventLoopGroup()).channel(RdmaChannel.class);
        } else {
            bootstrap
                    .group(new MultiThreadIoEventLoopGroup(EpollIoHandler.newFactory()))
                    .channel(EpollSocketChannel.class);
        }
        // @end
        return bootstrap;
    }

    static void server(ChannelHandler handler, InetSocketAddress address) throws InterruptedException {
        // @start region="server"
        EventLoopGroup group = new RdmaEventLoopGroup();
        Channel listener = new ServerBootstrap()
                .group(group)
                .channel(RdmaServerChannel.class)
                .childHandler(handler)
                .bind(address)
                .sync()
                .channel();
        listener.closeFuture().sync();
        // @end
    }

    static void client(ChannelHandler handler, InetSocketAddress server) throws InterruptedException {
        // @start region="client"
        EventLoopGroup group = new RdmaEventLoopGroup();
        Channel channel = new Bootstrap()
                .group(group)
                .channel(RdmaChannel.class)
                .handler(handler)
                .connect(server)
                .sync()
                .channel();
        channel.writeAndFlush(channel.alloc().buffer().writeInt(42));
        channel.close().sync();
        // @end
    }

    static void datagram(
            EventLoopGroup group, ChannelHandler handler, InetSocketAddress address, InetSocketAddress peer)
            throws InterruptedException {
        // @start region="datagram"
        Channel channel = new Bootstrap()
                .group(group)
                .channel(RdmaDatagramChannel.class)
                .handler(handler)
                .bind(address)
                .sync()
                .channel();
        channel.writeAndFlush(new DatagramPacket(channel.alloc().buffer().writeInt(42), peer));
        // @end
    }

    static void group(ServerBootstrap server, Bootstrap client) throws InterruptedException {
        // @start region="group"
        RdmaEventLoopGroup group = new RdmaEventLoopGroup(4);
        server.group(group).channel(RdmaServerChannel.class);
        client.group(group).channel(RdmaChannel.class);
        // When the program ends:
        group.shutdownGracefully().sync();
        // @end
    }

    static void handler(Bootstrap bootstrap) {
        // @start region="handler"
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(4, RdmaIoHandler.newFactory());
        bootstrap.group(group).channel(RdmaChannel.class);
        // @end
    }

    static EventLoopGroup config() {
        // @start region="config"
        RdmaConfig config = RdmaConfig.builder()
                .providers("shm", "verbs", "tcp")
                .spinTime(Duration.ofMillis(1))
                .build();
        EventLoopGroup group = new RdmaEventLoopGroup(4, config);
        // @end
        return group;
    }

    static void options(Bootstrap bootstrap) {
        // @start region="options"
        bootstrap
                .option(RdmaChannelOption.PROVIDERS, "verbs") // With no fallback, the connect fails if RDMA does.
                .option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 10_000);
        // @end
    }

    static void allocator(ServerBootstrap server) {
        // @start region="allocator"
        server.childOption(ChannelOption.ALLOCATOR, RdmaByteBufAllocator.DEFAULT);
        // @end
    }

    static void region(RdmaChannel channel) {
        // @start region="region"
        RdmaRegion region = RdmaRegion.allocate(1 << 20, RdmaRegion.Access.READ_WRITE);
        Future<RdmaRemoteRegion> exposed = channel.expose(region);
        exposed.addListener(done -> {
            if (exposed.isSuccess()) {
                channel.writeAndFlush(exposed.getNow().encode(channel.alloc().buffer()));
            } else {
                channel.pipeline().fireExceptionCaught(exposed.cause());
            }
        });
        // Revoke the region when the peer is to lose its access, here when its channel closes.
        channel.closeFuture().addListener(closed -> region.revoke());
        // @end
    }

    static void remoteRegion(RdmaChannel channel, ByteBuf message) {
        // @start region="remote-region"
        RdmaRemoteRegion remote = RdmaRemoteRegion.decode(message);
        ByteBuf block = channel.alloc().buffer(4096);
        channel.readRemote(remote, 0, block, 4096).addListener(read -> {
            if (read.isSuccess()) {
                System.out.println("The block starts with " + block.readLong());
            }
            block.release();
        });
        // @end
    }

    static void writeEvent(Channel channel) {
        // @start region="write-event"
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
                if (event instanceof RdmaWriteEvent write) {
                    System.out.println("The peer wrote " + write.length() + " bytes at " + write.offset());
                }
                ctx.fireUserEventTriggered(event);
            }
        });
        // @end
    }

    static void stats(RdmaEventLoopGroup group) {
        // @start region="stats"
        RdmaStats stats = group.stats();
        System.out.println(stats.connections("verbs") + " of " + stats.connections() + " connections use RDMA");
        // @end
    }

    static void metrics(RdmaEventLoopGroup group, MeterRegistry registry) {
        // @start region="metrics"
        new RdmaMetrics(group.stats()).bindTo(registry);
        // @end
    }
}
