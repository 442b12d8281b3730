package dev.nettyrdma.examples.bench;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.rpc.StoreClient;
import io.grpc.ManagedChannel;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** Runs workloads against a {@link BenchServer}. */
final class BenchClient {
    private static final int PATIENCE_SECONDS = 120;
    private static final int QUIET_ROUNDS = 3;
    private static final int MAX_WARM_UP_ROUNDS = 40;
    private static final int BURST_BYTES = 64 << 10;

    /** Long enough for slots to shrink and slabs to go, and then for every connection to be probed once. */
    private static final int SETTLE_SECONDS = 5;

    private static final int IDLE_SECONDS = 26;
    private static final int TURNS_AMONG_IDLE = 15;

    private final Transport transport;
    private final InetSocketAddress server;
    private final EventLoopGroup oneLoop;
    private final EventLoopGroup fourLoops;
    private final ByteBuf content = Unpooled.directBuffer(1 << 20).writeZero(1 << 20);
    private final Channel control;
    private int widePort;
    private int grpcPort;

    BenchClient(Transport transport, InetSocketAddress server) throws Exception {
        this.transport = transport;
        this.server = server;
        oneLoop = transport.newGroup(1);
        fourLoops = transport.newGroup(BenchServer.WIDE_LOOPS);
        control = open(oneLoop, server, BenchServer.USAGE);
        serverUsage();
    }

    String describe() {
        return transport.describe(control);
    }

    /** Repeats a workload until neither JVM is compiling any more: on few cores a compiler distorts everything. */
    Sample warmUp(Workload workload, long millis) throws Exception {
        for (int round = 0, quiet = 0; ; round++) {
            long before = serverUsage().plus(Usage.now()).compileMillis();
            Sample sample = run(workload, millis);
            quiet = serverUsage().plus(Usage.now()).compileMillis() - before < millis / 20 ? quiet + 1 : 0;
            if (quiet == QUIET_ROUNDS || round == MAX_WARM_UP_ROUNDS) {
                return sample;
            }
        }
    }

    Sample run(Workload workload, long millis) throws Exception {
        if (workload.kind() == Workload.Kind.GRPC) {
            return callGrpc(workload, millis);
        }
        if (workload.isOneSided()) {
            return access(workload, millis);
        }
        return workload.kind() == Workload.Kind.IDLE
                ? stayIdle(workload, millis)
                : drive(workload, workload.connections(), workload.wide(), millis);
    }

    private Sample stayIdle(Workload workload, long millis) throws Exception {
        List<Channel> idle = new ArrayList<>();
        while (idle.size() < workload.connections()) {
            idle.add(open(oneLoop, server, BenchServer.ECHO));
            exchange(idle.getLast(), content.retainedSlice(0, BURST_BYTES), BURST_BYTES)
                    .release();
        }
        TimeUnit.SECONDS.sleep(SETTLE_SECONDS);
        Usage before = serverUsage();
        TimeUnit.SECONDS.sleep(IDLE_SECONDS);
        Usage after = serverUsage();
        double corePercent = (after.cpuNanos() - before.cpuNanos()) / (IDLE_SECONDS * 1e7);
        Sample sample = pingAmongIdle(workload, millis, corePercent, (double) after.registeredBytes() / idle.size());
        close(idle);
        return sample;
    }

    /** Takes turns with a connection on other loops of the same two JVMs, which have no idle ones. */
    private Sample pingAmongIdle(Workload workload, long millis, double corePercent, double bytesEach)
            throws Exception {
        warmUp(Workload.named("pingpong-64"), millis);
        double[] slowdowns = new double[TURNS_AMONG_IDLE];
        for (int turn = 0; turn < slowdowns.length; turn++) {
            slowdowns[turn] = drive(workload, 1, false, millis).medianMicros()
                    / drive(workload, 1, true, millis).medianMicros();
        }
        return drive(workload, 1, false, millis).amongIdle(corePercent, bytesEach, Result.quantile(slowdowns, 0.5));
    }

    private Sample drive(Workload workload, int connections, boolean wide, long millis) throws Exception {
        List<Channel> channels = new ArrayList<>();
        List<Load> drivers = new ArrayList<>();
        byte service = workload.kind() == Workload.Kind.STREAM ? BenchServer.SINK : BenchServer.ECHO;
        while (channels.size() < connections) {
            channels.add(
                    wide
                            ? open(fourLoops, new InetSocketAddress(server.getAddress(), widePort), service)
                            : open(oneLoop, server, service));
            drivers.add(new Driver(workload, channels.getLast(), content));
        }
        Sample sample = measure(workload, drivers, millis);
        close(channels);
        return sample;
    }

    private Sample access(Workload workload, long millis) throws Exception {
        Channel channel = open(oneLoop, server, BenchServer.REGION);
        ByteBuf answer = exchange(channel, channel.alloc().buffer().writeByte(0), RdmaRemoteRegion.ENCODED_LENGTH);
        Load driver = new OneSidedDriver(workload, (RdmaChannel) channel, RdmaRemoteRegion.decode(answer));
        answer.release();
        Sample sample = measure(workload, List.of(driver), millis);
        close(List.of(channel));
        return sample;
    }

    private Sample callGrpc(Workload workload, long millis) throws Exception {
        ManagedChannel channel = StoreClient.channelBuilder(
                        oneLoop, transport.clientType(), new InetSocketAddress(server.getAddress(), grpcPort))
                .directExecutor()
                .build();
        new GrpcDriver(channel, workload.size()).start(System.nanoTime()).get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        List<Load> drivers = IntStream.range(0, workload.connections())
                .<Load>mapToObj(i -> new GrpcDriver(channel, workload.size()))
                .toList();
        Sample sample = measure(workload, drivers, millis);
        channel.shutdown().awaitTermination(PATIENCE_SECONDS, TimeUnit.SECONDS);
        return sample;
    }

    private Sample measure(Workload workload, List<Load> drivers, long millis) throws Exception {
        Usage before = serverUsage().plus(Usage.now());
        long startNanos = System.nanoTime();
        long deadlineNanos = startNanos + TimeUnit.MILLISECONDS.toNanos(millis);
        long messages = 0;
        for (CompletableFuture<Long> count :
                drivers.stream().map(driver -> driver.start(deadlineNanos)).toList()) {
            messages += count.get(PATIENCE_SECONDS + millis / 1000, TimeUnit.SECONDS);
        }
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        Usage after = Usage.now().plus(serverUsage());
        Histogram nanos = Load.newHistogram();
        drivers.forEach(driver -> nanos.add(driver.roundTripNanos()));
        return new Sample(
                nanos.getValueAtPercentile(50) / 1e3,
                workload.kind() == Workload.Kind.PIPELINED ? 0 : nanos.getValueAtPercentile(99) / 1e3,
                messages / seconds,
                (after.cpuNanos() - before.cpuNanos()) / 1e3 / messages,
                (double) (after.heapBytes() - before.heapBytes()) / messages,
                0,
                0,
                0);
    }

    private static void close(List<Channel> channels) {
        channels.stream().map(Channel::close).toList().forEach(ChannelFuture::syncUninterruptibly);
    }

    private Usage serverUsage() throws Exception {
        ByteBuf answer = exchange(control, control.alloc().buffer().writeByte(0), Usage.SIZE + 2 * Integer.BYTES);
        Usage usage = Usage.read(answer);
        widePort = answer.readInt();
        grpcPort = answer.readInt();
        answer.release();
        return usage;
    }

    private Channel open(EventLoopGroup group, InetSocketAddress address, byte service) throws Exception {
        ChannelInitializer<Channel> emptyPipeline = new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel unused) {}
        };
        Channel channel = transport.connect(group, emptyPipeline, address);
        exchange(channel, channel.alloc().buffer().writeByte(service), 1).release();
        return channel;
    }

    /** Sends a request and waits for an answer of this size, leaving the pipeline empty. */
    private static ByteBuf exchange(Channel channel, ByteBuf request, int answerSize) throws Exception {
        CompletableFuture<ByteBuf> answer = new CompletableFuture<>();
        ByteBuf bytes = Unpooled.buffer(answerSize);
        channel.pipeline().addLast(new SimpleChannelInboundHandler<ByteBuf>() {
            @Override
            protected void channelRead0(ChannelHandlerContext ctx, ByteBuf part) {
                if (bytes.writeBytes(part).readableBytes() >= answerSize) {
                    ctx.pipeline().remove(this);
                    answer.complete(bytes);
                }
            }
        });
        channel.writeAndFlush(request);
        return answer.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }
}
