package dev.nettyrdma.it.agent;

import dev.nettyrdma.testing.Stock;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FileRegion;
import io.netty.channel.ServerChannel;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import jdk.net.ExtendedSocketOptions;

/**
 * Does what programs do with NIO and epoll besides echoing over TCP, and prints a line for each habit. Its arguments are
 * {@code NIO} or {@code EPOLL}, an address and a directory.
 */
@SuppressWarnings("deprecation") // Programs still use the groups of Netty 4.1.
public final class HabitsProgram {
    private static final int FILE_LENGTH = 8 << 20;

    private final Stock transport;
    private final InetAddress host;
    private final EventLoopGroup group;
    private final InetSocketAddress server;

    private HabitsProgram(Stock transport, InetAddress host) throws InterruptedException {
        this.transport = transport;
        this.host = host;
        group = transport == Stock.NIO ? new NioEventLoopGroup(1) : new EpollEventLoopGroup(1);
        server = EchoProgram.listen(transport.server(group), host);
    }

    public static void main(String[] arguments) throws Exception {
        HabitsProgram program = new HabitsProgram(Stock.valueOf(arguments[0]), InetAddress.getByName(arguments[1]));
        program.inspectTheLoop();
        program.setOptions();
        program.sendADatagram();
        program.useAUnixSocket(Path.of(arguments[2], "socket"));
        program.registerAChannel();
        program.sendAWrappedFile(Path.of(arguments[2], "file"));
        System.out.println("typed "
                + TypedInitializers.connect(program.transport, program.group, program.server)
                        .getClass()
                        .getSimpleName());
        program.group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
    }

    private void inspectTheLoop() throws Exception {
        Channel client = EchoProgram.echo(transport.client(group), server);
        SingleThreadIoEventLoop loop = (SingleThreadIoEventLoop) group.next();
        System.out.println(
                "isIoType " + loop.isIoType(transport == Stock.NIO ? NioIoHandler.class : EpollIoHandler.class));
        if (group instanceof NioEventLoopGroup nio) {
            nio.rebuildSelectors();
        }
        List<String> listed = new ArrayList<>();
        loop.submit(() -> loop.registeredChannelsIterator()
                        .forEachRemaining(
                                channel -> listed.add(channel.getClass().getSimpleName())))
                .sync();
        listed.sort(null);
        System.out.println("channels " + loop.submit(loop::registeredChannels).get() + " " + listed);

        EchoProgram.Collector later = new EchoProgram.Collector(10);
        client.pipeline().addFirst(later);
        client.writeAndFlush(Unpooled.wrappedBuffer(EchoProgram.randomBytes(10)));
        later.check(EchoProgram.randomBytes(10));
        client.close().sync();
    }

    private void setOptions() throws Exception {
        ChannelOption<Integer> idle = transport == Stock.NIO
                ? NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE)
                : EpollChannelOption.TCP_KEEPIDLE;
        ChannelOption<Boolean> quickAck = transport == Stock.NIO
                ? NioChannelOption.of(ExtendedSocketOptions.TCP_QUICKACK)
                : EpollChannelOption.TCP_QUICKACK;
        Channel client = EchoProgram.echo(
                transport
                        .client(group)
                        .option(ChannelOption.SO_KEEPALIVE, true)
                        .option(idle, 25)
                        .option(quickAck, true),
                server);
        System.out.println("idle " + client.config().getOption(idle));
        client.config().getOptions().forEach((option, value) -> {
            if (option.name().endsWith("LIVENESS_TIMEOUT_MILLIS")) {
                System.out.println("liveness " + value);
            }
        });
        Process sockets = new ProcessBuilder(
                        "ss", "-Hnto", "src", NetUtil.toSocketAddressString((InetSocketAddress) client.localAddress()))
                .start();
        System.out.println(
                "kernel " + new String(sockets.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip());
        client.close().sync();
    }

    private void sendADatagram() throws Exception {
        CompletableFuture<Integer> received = new CompletableFuture<>();
        Class<? extends Channel> type = transport == Stock.NIO ? NioDatagramChannel.class : EpollDatagramChannel.class;
        Channel port = new Bootstrap()
                .group(group)
                .channel(type)
                .handler(new SimpleChannelInboundHandler<DatagramPacket>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext ctx, DatagramPacket packet) {
                        received.complete(packet.content().readInt());
                    }
                })
                .bind(host, 0)
                .sync()
                .channel();
        port.writeAndFlush(new DatagramPacket(Unpooled.copyInt(42), (InetSocketAddress) port.localAddress()));
        System.out.println("datagram " + received.get());
    }

    private void useAUnixSocket(Path path) throws Exception {
        boolean nio = transport == Stock.NIO;
        SocketAddress address = nio ? UnixDomainSocketAddress.of(path) : new DomainSocketAddress(path.toFile());
        Class<? extends ServerChannel> serverType =
                nio ? NioServerDomainSocketChannel.class : EpollServerDomainSocketChannel.class;
        Class<? extends Channel> clientType = nio ? NioDomainSocketChannel.class : EpollDomainSocketChannel.class;
        new ServerBootstrap()
                .group(group)
                .channel(serverType)
                .childHandler(new EchoProgram.Mirror())
                .bind(address)
                .sync();
        System.out.println("unix "
                + EchoProgram.echo(new Bootstrap().group(group).channel(clientType), address)
                        .getClass()
                        .getSimpleName());
    }

    /** No bootstrap makes these channels, so they stay Netty's own. */
    private void registerAChannel() throws Exception {
        Channel client = transport == Stock.NIO ? new NioSocketChannel() : new EpollSocketChannel();
        EchoProgram.Collector greeting = new EchoProgram.Collector(10);
        client.pipeline().addLast(greeting);
        group.register(client).sync();
        try (ServerSocket plain = new ServerSocket(0, 1, host)) {
            client.connect(plain.getLocalSocketAddress()).sync();
            try (Socket accepted = plain.accept()) {
                accepted.getOutputStream().write(EchoProgram.randomBytes(10));
                greeting.check(EchoProgram.randomBytes(10));
            }
        }
        System.out.println("registered " + client.getClass().getSimpleName());
    }

    /** Prints how many calls the loop made to read the file. The JDK's way to an unknown target takes 8 KiB at a time. */
    private void sendAWrappedFile(Path path) throws Exception {
        byte[] content = EchoProgram.randomBytes(FILE_LENGTH);
        FileRegion file = new DefaultFileRegion(Files.write(path, content).toFile(), 0, FILE_LENGTH);
        FileRegion wrapper = (FileRegion) Proxy.newProxyInstance(
                FileRegion.class.getClassLoader(), new Class<?>[] {FileRegion.class}, (proxy, method, values) -> {
                    Object result = method.invoke(file, values);
                    return result instanceof FileRegion ? proxy : result;
                });
        EchoProgram.Collector echoes = new EchoProgram.Collector(FILE_LENGTH);
        EventLoopGroup senders = transport.newGroup();
        Channel client = transport
                .client(senders)
                .handler(echoes)
                .option(ChannelOption.AUTO_READ, false)
                .connect(server)
                .sync()
                .channel();
        long before = senders.submit(HabitsProgram::readCalls).get();
        client.writeAndFlush(wrapper).sync();
        long calls = senders.submit(HabitsProgram::readCalls).get() - before;
        client.config().setAutoRead(true);
        echoes.check(content);
        System.out.println("file reads " + calls);
    }

    private static long readCalls() throws IOException {
        return Long.parseLong(
                Files.readString(Path.of("/proc/thread-self/io")).replaceAll("(?s).*syscr: (\\d+).*", "$1"));
    }
}
