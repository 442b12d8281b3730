package dev.nettyrdma.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.RdmaWriteEvent;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Regions;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DatagramPacket;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/**
 * A peer in this JVM, on whichever build the class path has.
 *
 * <p>It runs on released jars too, so it and the test helpers that it calls may use only the API that every release has.
 */
final class LocalPeer implements Peer {
    private RdmaEventLoopGroup group;
    private Inbox inbox;
    private Integer livenessTimeoutMillis;
    private long bytesSent;
    private RdmaRegion region;
    private RdmaRemoteRegion remoteRegion;
    private RdmaDatagramChannel datagrams;

    /** Keeps what the event loop delivers, for the test's thread to wait on. */
    private static final class Inbox extends Recorder {
        final Queue<RdmaWriteEvent> notices = new ConcurrentLinkedQueue<>();
        final Queue<DatagramPacket> packets = new ConcurrentLinkedQueue<>();
        volatile RdmaChannel connection;
        volatile boolean inputEnded;

        @Override
        public void channelActive(ChannelHandlerContext ctx) {
            if (ctx.channel() instanceof RdmaChannel channel) {
                connection = channel;
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            if (message instanceof DatagramPacket packet) {
                packets.add(packet);
            } else {
                super.channelRead(ctx, message);
            }
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            if (event instanceof RdmaWriteEvent notice) {
                notices.add(notice);
            } else if (event instanceof ChannelInputShutdownEvent) {
                inputEnded = true;
            }
        }

        /** Waits for a condition, but reports an error of the channel as soon as there is one. */
        void await(String what, Callable<Boolean> condition) throws Exception {
            Await.until(what, () -> condition.call() || !errors.isEmpty());
            assertThat(errors).as("errors while waiting until %s", what).isEmpty();
        }
    }

    @Override
    public String origin() {
        return Build.originOf(RdmaChannel.class).toString();
    }

    @Override
    public void reset() throws InterruptedException {
        shutDown();
        group = new RdmaEventLoopGroup(1, Environment.config().build());
        inbox = new Inbox();
        livenessTimeoutMillis = null;
        bytesSent = 0;
    }

    void shutDown() throws InterruptedException {
        if (group != null) {
            Await.success(group.shutdownGracefully(0, 5, TimeUnit.SECONDS));
        }
    }

    @Override
    public Counts counts() {
        RdmaStats stats = group.stats();
        return new Counts(
                stats.bytesSentCopied(), stats.bytesSentInPlace(), stats.bytesReceivedInPlace(), stats.cleanCloses());
    }

    @Override
    public int listen() throws InterruptedException {
        return portOf(new ServerBootstrap()
                .group(group)
                .channel(RdmaServerChannel.class)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, livenessTimeoutMillis)
                .childHandler(inbox)
                .bind(Environment.anyPort()));
    }

    @Override
    public void connect(int port) throws InterruptedException {
        Await.success(new Bootstrap()
                .group(group)
                .channel(RdmaChannel.class)
                .option(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, livenessTimeoutMillis)
                .handler(inbox)
                .connect(Environment.ADDRESS, port));
    }

    @Override
    public String awaitConnection() throws Exception {
        inbox.await("there is a connection", () -> inbox.connection != null);
        return inbox.connection.provider();
    }

    @Override
    public void livenessTimeout(int millis) {
        livenessTimeoutMillis = millis;
    }

    @Override
    public void send(int... sizes) throws InterruptedException {
        List<ChannelFuture> writes = new ArrayList<>();
        for (int size : sizes) {
            writes.add(inbox.connection.writeAndFlush(pattern(bytesSent, size)));
            bytesSent += size;
        }
        for (ChannelFuture write : writes) {
            Await.success(write);
        }
    }

    @Override
    public void awaitBytes(long count) throws Exception {
        inbox.awaitBytes(count);
    }

    @Override
    public void awaitFrame() throws Exception {
        inbox.await("a frame arrives", () -> group.stats().receives() > 0);
    }

    @Override
    public void shutdownOutput() throws InterruptedException {
        Await.success(inbox.connection.shutdownOutput());
    }

    @Override
    public long awaitEndOfInput() throws Exception {
        inbox.await("the input ends", () -> inbox.inputEnded);
        return inbox.received();
    }

    @Override
    public void disconnect() throws InterruptedException {
        Await.success(inbox.connection.close());
    }

    @Override
    public byte[] expose(int length, int patterned, RdmaRegion.Access access) throws InterruptedException {
        region = RdmaRegion.allocate(length, access);
        Pattern.append(Regions.view(region).clear(), 0, patterned);
        RdmaRemoteRegion exposed =
                Await.success(inbox.connection.expose(region)).getNow();
        return ByteBufUtil.getBytes(exposed.encode(Unpooled.buffer()));
    }

    @Override
    public Grant decode(byte[] descriptor) {
        ByteBuf bytes = Unpooled.wrappedBuffer(descriptor);
        remoteRegion = RdmaRemoteRegion.decode(bytes);
        assertThat(bytes.readableBytes()).as("bytes left of the descriptor").isZero();
        return new Grant(remoteRegion.length(), remoteRegion.isReadable(), remoteRegion.isWritable());
    }

    @Override
    public boolean readsPattern(int offset, int length) throws InterruptedException {
        ByteBuf target = inbox.connection.alloc().buffer(length);
        try {
            Await.success(inbox.connection.readRemote(remoteRegion, offset, target, length));
            return target.readableBytes() == length && Pattern.matches(target, offset);
        } finally {
            target.release();
        }
    }

    @Override
    public void write(int offset, int length) throws InterruptedException {
        Await.success(inbox.connection.writeRemote(remoteRegion, offset, pattern(offset, length)));
    }

    @Override
    public void writeWithNotice(int offset, int length, long notice) throws InterruptedException {
        Await.success(inbox.connection.writeRemote(remoteRegion, offset, pattern(offset, length), notice));
    }

    @Override
    public Notice awaitNotice() throws Exception {
        inbox.await("a notice arrives", () -> !inbox.notices.isEmpty());
        RdmaWriteEvent event = inbox.notices.remove();
        assertThat(event.region()).isSameAs(region);
        return new Notice(event.offset(), event.length(), event.notice());
    }

    @Override
    public boolean holdsPattern(int offset, int length) {
        return Pattern.matches(Regions.view(region).slice(offset, length), offset);
    }

    @Override
    public void revoke() throws InterruptedException {
        Await.success(region.revoke());
    }

    @Override
    public int bindDatagrams() throws InterruptedException {
        ChannelFuture bind = new Bootstrap()
                .group(group)
                .channel(RdmaDatagramChannel.class)
                .handler(inbox)
                .bind(Environment.anyPort());
        datagrams = (RdmaDatagramChannel) bind.channel();
        return portOf(bind);
    }

    @Override
    public String datagramProvider() {
        return datagrams.provider();
    }

    @Override
    public int maxDatagramLength() {
        return datagrams.maxPayloadSize();
    }

    @Override
    public void sendDatagram(int port, int length) throws InterruptedException {
        Await.success(datagrams.writeAndFlush(new DatagramPacket(
                Pattern.bytes(datagrams.alloc(), 0, length), new InetSocketAddress(Environment.ADDRESS, port))));
    }

    @Override
    public Datagram awaitDatagram() throws Exception {
        inbox.await("a datagram arrives", () -> {
            assertThat(group.stats().datagramsDropped())
                    .as("datagrams that the receiver has dropped")
                    .isZero();
            return !inbox.packets.isEmpty();
        });
        DatagramPacket packet = inbox.packets.remove();
        try {
            assertThat(Pattern.matches(packet.content(), 0))
                    .as("whether the datagram is intact")
                    .isTrue();
            InetSocketAddress sender = packet.sender();
            return new Datagram(
                    packet.content().readableBytes(), sender.getAddress().getHostAddress(), sender.getPort());
        } finally {
            packet.release();
        }
    }

    /** Takes the buffer from the channel's allocator, since only those are sent in place. */
    private ByteBuf pattern(long offset, int length) {
        return Pattern.bytes(inbox.connection.alloc(), offset, length);
    }

    private static int portOf(ChannelFuture bind) throws InterruptedException {
        return ((InetSocketAddress) Await.success(bind).channel().localAddress()).getPort();
    }
}
