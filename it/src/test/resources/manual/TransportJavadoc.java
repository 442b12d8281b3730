package dev.nettyrdma;

import module java.base;

import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.bootstrap.*;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;
import io.netty.channel.socket.DatagramPacket;

class TransportJavadoc {
    static final BlockingQueue<Object> SEEN = new LinkedBlockingQueue<>();

    @ChannelHandler.Sharable
    static class Reader extends ChannelInboundHandlerAdapter {
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            SEEN.add(message instanceof DatagramPacket packet ? packet.content() : message);
        }
    }

    static ByteBuf next() throws InterruptedException {
        return (ByteBuf) SEEN.take();
    }

    static InetSocketAddress freePort(String host) throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getByName(host))) {
            return new InetSocketAddress(host, socket.getLocalPort());
        }
    }

    public static void main(String[] args) throws Exception {
        Snippets.availability();
        Snippets.config();
        Snippets.handler(new Bootstrap());
        Snippets.group(new ServerBootstrap(), new Bootstrap());
        serverAndClient(freePort(args[0]));

        var group = new RdmaEventLoopGroup(1);
        var address = freePort(args[0]);
        Snippets.datagram(group, new Reader(), address, address);
        IO.println("datagram " + next().readInt());

        oneSided(group, args[0]);
        Snippets.stats(group);
        Snippets.metrics(group, new SimpleMeterRegistry());
        System.exit(0);
    }

    static void serverAndClient(InetSocketAddress address) throws Exception {
        Thread.ofPlatform().start(new FutureTask<>(() -> {
            Snippets.server(new Reader(), address);
            return null;
        }));
        for (int attempt = 1; ; attempt++) {
            try {
                Snippets.client(new Reader(), address);
                break;
            } catch (Exception notYetListening) {
                if (attempt == 50) {
                    throw notYetListening;
                }
                Thread.sleep(200);
            }
        }
        IO.println("stream " + next().readInt());
    }

    static void oneSided(EventLoopGroup group, String host) throws Exception {
        var server = new ServerBootstrap().group(group).channel(RdmaServerChannel.class);
        Snippets.allocator(server);
        var listener = server.childHandler(new Reader() {
            public void channelActive(ChannelHandlerContext ctx) {
                Snippets.writeEvent(ctx.channel());
                Snippets.region((RdmaChannel) ctx.channel());
            }
        }).bind(host, 0).sync().channel();
        var client = new Bootstrap().group(group).channel(RdmaChannel.class).handler(new Reader());
        Snippets.options(client.clone());
        var channel = (RdmaChannel) client.connect(listener.localAddress()).sync().channel();

        ByteBuf message = next();
        var remote = RdmaRemoteRegion.decode(message.duplicate());
        channel.writeRemote(remote, 0, channel.alloc().buffer().writeLong(42), 1).sync();
        Snippets.remoteRegion(channel, message);
        // These end after the snippet's read, and after the owner has had its event.
        channel.readRemote(remote, 0, channel.alloc().buffer(), 1).sync();
        channel.writeAndFlush(channel.alloc().buffer().writeByte(0));
        next();
    }
}
