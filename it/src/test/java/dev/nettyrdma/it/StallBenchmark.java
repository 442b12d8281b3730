package dev.nettyrdma.it;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.stream.ChunkedStream;
import io.netty.handler.stream.ChunkedWriteHandler;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Measures the longest wait of an echo on one connection, while others on the same two loops connect, close or stream.
 * The arguments are the number of connections, and the transports to compare: {@code epoll} or providers. Each has a
 * server JVM and a client JVM with default flags and one loop.
 */
public final class StallBenchmark {
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private StallBenchmark() {}

    public static void main(String[] args) throws Exception {
        System.out.println("The longest echo in ms, and in brackets how long the work took");
        for (String transport : List.of(args).subList(1, args.length)) {
            try (Jvm server = start(Server.class, transport);
                    Jvm client = start(Client.class, transport, args[0], server.awaitLine("ports "))) {
                System.out.println(transport + ": " + client.awaitExit(0, PATIENCE));
            }
        }
    }

    private static Jvm start(Class<?> main, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(Jvm.command(main, arguments));
        command.removeIf(word -> word.startsWith("-XX:"));
        return new Jvm(command, Map.of());
    }

    private static EventLoopGroup group(String transport) {
        return transport.equals("epoll")
                ? new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory())
                : new RdmaEventLoopGroup(
                        1, RdmaConfig.builder().providers(transport).build());
    }

    @ChannelHandler.Sharable
    private static final class Discard extends SimpleChannelInboundHandler<ByteBuf> {
        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {}

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            ctx.close();
        }
    }

    /** Listens on two ports: one echoes, and one discards. */
    public static final class Server {
        public static void main(String[] args) throws Exception {
            ServerBootstrap server = new ServerBootstrap()
                    .group(group(args[0]))
                    .channel(args[0].equals("epoll") ? EpollServerSocketChannel.class : RdmaServerChannel.class);
            System.out.println("ports " + listen(server, new Echo()) + "," + listen(server, new Discard()));
        }

        private static int listen(ServerBootstrap server, ChannelHandler handler) throws InterruptedException {
            ChannelFuture bound =
                    Await.success(server.clone().childHandler(handler).bind(Environment.anyPort()));
            return ((InetSocketAddress) bound.channel().localAddress()).getPort();
        }
    }

    /** Sends a byte every millisecond, once the last has come back, and keeps the longest time between two answers. */
    private static final class Probe extends SimpleChannelInboundHandler<ByteBuf> {
        private final AtomicLong longestNanos = new AtomicLong();
        private volatile long answeredNanos = System.nanoTime();

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            ctx.writeAndFlush(ctx.alloc().buffer(1).writeByte(1));
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf message) {
            long now = System.nanoTime();
            longestNanos.accumulateAndGet(now - answeredNanos, Math::max);
            answeredNanos = now;
            ctx.executor().schedule(() -> channelActive(ctx), 1, TimeUnit.MILLISECONDS);
        }

        /** Runs some work, and watches for three more seconds, in which both ends clean up after it. */
        void report(String name, Callable<?> work) throws Exception {
            longestNanos.set(0);
            long start = System.nanoTime();
            work.call();
            long end = System.nanoTime();
            Await.isTrueWithin(PATIENCE, () -> answeredNanos - end > TimeUnit.SECONDS.toNanos(3));
            System.out.printf("%s %d (%d)   ", name, longestNanos.get() / 1_000_000, (end - start) / 1_000_000);
        }
    }

    public static final class Client {
        public static void main(String[] args) throws Exception {
            EventLoopGroup loop = group(args[0]);
            int count = Integer.parseInt(args[1]);
            List<InetSocketAddress> servers = List.of(args[2].split(",", -1)).stream()
                    .map(port -> new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(port)))
                    .toList();
            Bootstrap client = new Bootstrap()
                    .group(loop)
                    .channel(args[0].equals("epoll") ? EpollSocketChannel.class : RdmaChannel.class)
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
                    .handler(new Discard());
            Probe probe = new Probe();
            Await.success(client.clone().handler(probe).connect(servers.get(0)));
            Await.isTrueWithin(Duration.ofSeconds(2), () -> false);
            probe.report("idle", () -> null);

            List<Channel> channels = new ArrayList<>();
            probe.report(
                    "connect",
                    () -> awaitAll(count, index -> {
                        ChannelFuture connect = client.connect(servers.get(1));
                        channels.add(connect.channel());
                        return connect;
                    }));
            probe.report(
                    "close", () -> awaitAll(count, index -> channels.get(index).close()));
            Channel writer = Await.success(
                            client.clone().handler(new ChunkedWriteHandler()).connect(servers.get(1)))
                    .channel();
            probe.report(
                    "stream",
                    () -> writer.writeAndFlush(new ChunkedStream(zerosFor(Duration.ofSeconds(5))))
                            .sync());
            System.exit(0);
        }

        private static Object awaitAll(int count, IntFunction<ChannelFuture> start) throws InterruptedException {
            for (ChannelFuture future :
                    IntStream.range(0, count).mapToObj(start).toList()) {
                future.sync();
            }
            return count;
        }

        private static InputStream zerosFor(Duration time) {
            long start = System.nanoTime();
            return new InputStream() {
                @Override
                public int read() {
                    return System.nanoTime() - start < time.toNanos() ? 0 : -1;
                }

                @Override
                public int available() {
                    return read() < 0 ? 0 : 8 << 10;
                }

                @Override
                public int read(byte[] target, int offset, int length) {
                    return read() < 0 ? -1 : length;
                }
            };
        }
    }
}
