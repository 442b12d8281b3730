package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoop;
import dev.nettyrdma.RdmaIoHandler;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ManualIoEventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.util.concurrent.AutoScalingEventExecutorChooserFactory;
import io.netty.util.concurrent.EventExecutorChooserFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The transport on each kind of event loop, and beside the other channels, tasks and timers of a loop. */
class EventLoopTest {
    private static final int MIB = 1 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder echoes = new Recorder();

    private Channel connectOn(EventLoopGroup group) throws InterruptedException {
        return Await.success(rig.client.clone(group).handler(echoes).connect(rig.listen(new Echo())))
                .channel();
    }

    @Test
    void aPlainGroupWorksAndItsFactoryHasTheCounters() throws Exception {
        RdmaIoHandler.Factory factory =
                RdmaIoHandler.newFactory(Environment.config().build());
        Channel client = connectOn(rig.own(new MultiThreadIoEventLoopGroup(2, factory)));

        echoes.assertEchoes(client, MIB);
        assertThat(factory.stats().bytesSentInPlace()).isEqualTo(Environment.sentInPlace(MIB));
        assertThat(rig.clients.next()).isInstanceOf(RdmaEventLoop.class);
    }

    @Test
    void aManualLoopWorks() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        ManualIoEventLoop loop = new ManualIoEventLoop(
                Thread.currentThread(),
                RdmaIoHandler.newFactory(Environment.config().build()));
        ChannelFuture connect = rig.client.clone(loop).handler(echoes).connect(server);
        Await.until("connected", () -> loop.runNow() >= 0 && connect.isDone());

        connect.sync().channel().writeAndFlush(Pattern.bytes(RdmaByteBufAllocator.DEFAULT, 0, MIB));
        while (echoes.received() < MIB) {
            loop.run(TimeUnit.SECONDS.toNanos(1));
        }
        loop.shutdownGracefully(0, 5, TimeUnit.SECONDS);
        Await.until("terminated", () -> loop.runNow() >= 0 && loop.isTerminated());

        echoes.awaitCleanEnd(MIB);
    }

    @Test
    void anAutoScalingGroupSuspendsALoopAfterItsConnectionsAndUsesItAgain() throws Exception {
        EventExecutorChooserFactory scaling =
                new AutoScalingEventExecutorChooserFactory(1, 2, 50, TimeUnit.MILLISECONDS, 0.8, 0.9, 1, 1, 1);
        EventLoopGroup group = rig.own(new MultiThreadIoEventLoopGroup(
                2,
                (Executor) null,
                scaling,
                RdmaIoHandler.newFactory(Environment.config().build())));
        EventLoop loop = group.next();
        InetSocketAddress server = rig.listen(new Echo());

        for (int round = 0; round < 2; round++) {
            Recorder recorder = new Recorder();
            Channel client = Await.success(
                            rig.client.clone(loop).handler(recorder).connect(server))
                    .channel();
            Thread thread = Await.success(loop.submit(Thread::currentThread)).getNow();
            recorder.assertEchoes(client, MIB);

            ChannelFuture close = client.close();

            Await.until("the loop has given up its thread", () -> loop.trySuspend() && !thread.isAlive());
            assertThat(close.isSuccess()).as("the connection drained first").isTrue();
        }
    }

    @Test
    void epollChannelsShareTheLoop() throws Exception {
        SocketAddress socketServer = Await.success(new ServerBootstrap()
                        .group(rig.servers)
                        .channel(EpollServerSocketChannel.class)
                        .childHandler(new Echo())
                        .bind(InetAddress.getLoopbackAddress(), 0))
                .channel()
                .localAddress();
        Recorder socketEchoes = new Recorder();
        Channel socket = Await.success(new Bootstrap()
                        .group(rig.clients)
                        .channel(EpollSocketChannel.class)
                        .handler(socketEchoes)
                        .connect(socketServer))
                .channel();
        Channel rdma = connectOn(rig.clients);

        socket.writeAndFlush(Pattern.bytes(socket.alloc(), 0, MIB));
        rdma.writeAndFlush(Pattern.bytes(socket.alloc(), 0, MIB));

        socketEchoes.awaitBytes(MIB);
        echoes.awaitBytes(MIB);
    }

    @Test
    void aFloodStarvesNoNeighbourTaskOrTimer() throws Exception {
        Channel flooder = rig.connect(rig.listen(new Echo()), new Echo());
        flooder.writeAndFlush(Pattern.bytes(flooder.alloc(), 0, MIB)); // Both ends echo, so this never stops.
        Channel neighbour = connectOn(rig.clients);

        for (int i = 0; i < 10; i++) {
            long offset = i;
            Await.success(rig.clients.schedule(
                    () -> neighbour.writeAndFlush(Pattern.bytes(neighbour.alloc(), offset, 1)),
                    1,
                    TimeUnit.MILLISECONDS));
            echoes.awaitBytes(i + 1);
        }

        long sends = rig.clients.stats().sends();
        Await.until("the flood goes on", () -> rig.clients.stats().sends() > sends + 10);
    }

    /**
     * Checks that a message always wakes a sleeping loop. With no spinning, each message races the loop as it goes to
     * sleep. A lost wake-up shows as a late answer, because only the sweep, once a second, would find the message.
     */
    @Test
    void noWakeUpIsLost() throws Exception {
        try (Rig sleepy =
                new Rig(1, Environment.config().spinTime(Duration.ZERO).build())) {
            Semaphore answers = new Semaphore(0);
            Channel client = sleepy.connect(sleepy.listen(new Echo()), new SimpleChannelInboundHandler<ByteBuf>() {
                @Override
                protected void channelRead0(ChannelHandlerContext ctx, ByteBuf answer) {
                    answers.release(answer.readableBytes());
                }
            });
            Random random = new Random(4);
            int rounds = Environment.scaled(20_000);
            int late = 0;

            for (int round = 0; round < rounds && late <= 5; round++) {
                client.writeAndFlush(client.alloc().buffer(1).writeByte(0));
                if (!answers.tryAcquire(500, TimeUnit.MILLISECONDS)) {
                    late++;
                    answers.acquire();
                }
                for (long until = System.nanoTime() + random.nextInt(30_000); System.nanoTime() - until < 0; ) {
                    Thread.onSpinWait();
                }
            }

            assertThat(late)
                    .as("answers that waited for a timer, or for the machine")
                    .isLessThanOrEqualTo(5);
            assertThat(sleepy.servers.stats().sleeps()).isGreaterThan(rounds / 4);
        }
    }

    @Test
    void aLoopWithIdleConnectionsSleepsAlsoAfterTraffic() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        for (int i = 0; i < Environment.scaled(1000); i++) {
            Recorder recorder = new Recorder();
            rig.connect(server, recorder)
                    .writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, i % 100 == 0 ? MIB : 10));
        }

        Await.untilAsleep(rig.servers.stats(), Duration.ofSeconds(1), 9); // The sweep takes a few turns each second.
    }

    @Test
    void aGroupWithAListenerAndAConnectionShutsDownWithNoQuietPeriod() throws Exception {
        Rig.Pair pair = rig.pair(echoes, new Echo());

        Await.success(rig.servers.shutdownGracefully(0, 10, TimeUnit.MINUTES));

        assertThat(pair.listener().isOpen()).isFalse();
        assertThat(pair.child().isOpen()).isFalse();
        echoes.awaitCleanEnd(0);
    }

    @Test
    void anotherKindOfLoopIsRefused() throws Exception {
        EventLoopGroup epoll = rig.own(new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory()));

        assertThat(Await.failure(epoll.register(new RdmaChannel()))).hasMessageContaining("incompatible event loop");
    }
}
