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
    private static final int TIMEOUT_SECONDS = 120;

    /** The warm-up ends after this many rounds in a row in which the JIT compilers did almost nothing. */
    private static final int QUIET_ROUNDS = 3;

    private static final int MAX_WARM_UP_ROUNDS = 40;

    /** What each idle connection has echoed first, so that it has been busy and has memory to give back. */
    private static final int BURST_BYTES = 64 << 10;

    /**
     * How long idle connections are left before they are measured: long enough for the transport to shrink their
     * receive buffers and give the memory back.
     */
    private static final int SETTLE_SECONDS = 5;

    /** How long idle connections are measured: long enough for each to be sent one liveness probe. */
    private static final int IDLE_SECONDS = 26;

    private static final int TURNS_AMONG_IDLE = 15;

    private final Transport transport;
    private final InetSocketAddress server;
    private final EventLoopGroup singleLoopGroup;
    private final EventLoopGroup multiLoopGroup;
    private final ByteBuf content = Unpooled.directBuffer(1 << 20).writeZero(1 << 20);

    /** The connection on which the server reports its resource usage and its other ports. */
    private final Channel control;

    private int multiLoopPort;
    private int grpcPort;

    BenchClient(Transport transport, InetSocketAddress server) throws Exception {
        this.transport = transport;
        this.server = server;
        singleLoopGroup = transport.newGroup(1);
        multiLoopGroup = transport.newGroup(BenchServer.MULTI_LOOP_THREADS);
        control = open(singleLoopGroup, server, BenchServer.USAGE);
        serverUsage();
    }

    String describe() {
        return transport.describe(control);
    }

    /**
     * Repeats a workload until neither JVM is compiling any more, because on few cores a busy JIT compiler distorts
     * every figure. Returns the last round.
     */
    Sample warmUp(Workload workload, long millis) throws Exception {
        for (int round = 0, quiet = 0; ; round++) {
            long before = serverUsage().plus(ResourceUsage.now()).compileMillis();
            Sample sample = run(workload, millis);
            quiet = serverUsage().plus(ResourceUsage.now()).compileMillis() - before < millis / 20 ? quiet + 1 : 0;
            if (quiet == QUIET_ROUNDS || round == MAX_WARM_UP_ROUNDS) {
                return sample;
            }
        }
    }

    Sample run(Workload workload, long millis) throws Exception {
        if (workload.kind() == Workload.Kind.GRPC) {
            return measureGrpc(workload, millis);
        }
        if (workload.isOneSided()) {
            return measureOneSided(workload, millis);
        }
        return workload.kind() == Workload.Kind.IDLE
                ? measureIdle(workload, millis)
                : measureChannels(workload, workload.connections(), workload.multiLoop(), millis);
    }

    /** Measures what idle connections cost: the server's CPU time and memory, and the latency of a busy neighbour. */
    private Sample measureIdle(Workload workload, long millis) throws Exception {
        List<Channel> idle = new ArrayList<>();
        while (idle.size() < workload.connections()) {
            idle.add(open(singleLoopGroup, server, BenchServer.ECHO));
            exchange(idle.getLast(), content.retainedSlice(0, BURST_BYTES), BURST_BYTES)
                    .release();
        }
        TimeUnit.SECONDS.sleep(SETTLE_SECONDS);
        ResourceUsage before = serverUsage();
        TimeUnit.SECONDS.sleep(IDLE_SECONDS);
        ResourceUsage after = serverUsage();
        double corePercent = (after.cpuNanos() - before.cpuNanos()) / (IDLE_SECONDS * 1e7);
        Sample sample = pingAmongIdle(workload, millis, corePercent, (double) after.registeredBytes() / idle.size());
        close(idle);
        return sample;
    }

    /**
     * Measures how much the idle connections slow down a ping-pong on their event loop. It alternates with a ping-pong
     * on other loops of the same two JVMs, which have no idle connections, and takes the median ratio.
     */
    private Sample pingAmongIdle(Workload workload, long millis, double corePercent, double bytesEach)
            throws Exception {
        warmUp(Workload.named("pingpong-64"), millis);
        double[] slowdowns = new double[TURNS_AMONG_IDLE];
        for (int turn = 0; turn < slowdowns.length; turn++) {
            slowdowns[turn] = measureChannels(workload, 1, false, millis).medianMicros()
                    / measureChannels(workload, 1, true, millis).medianMicros();
        }
        return measureChannels(workload, 1, false, millis)
                .withIdleFigures(corePercent, bytesEach, Result.quantile(slowdowns, 0.5));
    }

    private Sample measureChannels(Workload workload, int connections, boolean multiLoop, long millis)
            throws Exception {
        List<Channel> channels = new ArrayList<>();
        List<LoadDriver> drivers = new ArrayList<>();
        byte service = workload.kind() == Workload.Kind.STREAM ? BenchServer.SINK : BenchServer.ECHO;
        while (channels.size() < connections) {
            channels.add(
                    multiLoop
                            ? open(multiLoopGroup, new InetSocketAddress(server.getAddress(), multiLoopPort), service)
                            : open(singleLoopGroup, server, service));
            drivers.add(new ChannelDriver(workload, channels.getLast(), content));
        }
        Sample sample = measure(workload, drivers, millis);
        close(channels);
        return sample;
    }

    private Sample measureOneSided(Workload workload, long millis) throws Exception {
        Channel channel = open(singleLoopGroup, server, BenchServer.REGION);
        ByteBuf answer = exchange(channel, channel.alloc().buffer().writeByte(0), RdmaRemoteRegion.ENCODED_LENGTH);
        LoadDriver driver = new OneSidedDriver(workload, (RdmaChannel) channel, RdmaRemoteRegion.decode(answer));
        answer.release();
        Sample sample = measure(workload, List.of(driver), millis);
        close(List.of(channel));
        return sample;
    }

    private Sample measureGrpc(Workload workload, long millis) throws Exception {
        ManagedChannel channel = StoreClient.channelBuilder(
                        singleLoopGroup, transport.clientType(), new InetSocketAddress(server.getAddress(), grpcPort))
                .directExecutor()
                .build();
        // One call, with a deadline that has already passed, keeps the connect out of the measurement.
        new GrpcDriver(channel, workload.size()).start(System.nanoTime()).get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        List<LoadDriver> drivers = IntStream.range(0, workload.connections())
                .<LoadDriver>mapToObj(i -> new GrpcDriver(channel, workload.size()))
                .toList();
        Sample sample = measure(workload, drivers, millis);
        channel.shutdown().awaitTermination(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        return sample;
    }

    /** Runs the drivers for one round. The CPU time and allocation in the sample are those of both JVMs. */
    private Sample measure(Workload workload, List<LoadDriver> drivers, long millis) throws Exception {
        ResourceUsage before = serverUsage().plus(ResourceUsage.now());
        long startNanos = System.nanoTime();
        long deadlineNanos = startNanos + TimeUnit.MILLISECONDS.toNanos(millis);
        long messages = 0;
        for (CompletableFuture<Long> count :
                drivers.stream().map(driver -> driver.start(deadlineNanos)).toList()) {
            messages += count.get(TIMEOUT_SECONDS + millis / 1000, TimeUnit.SECONDS);
        }
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        ResourceUsage after = ResourceUsage.now().plus(serverUsage());
        Histogram nanos = LoadDriver.newHistogram();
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

    /** Asks the server what it has used so far. The answer also tells this client the ports of the other listeners. */
    private ResourceUsage serverUsage() throws Exception {
        ByteBuf answer =
                exchange(control, control.alloc().buffer().writeByte(0), ResourceUsage.SIZE + 2 * Integer.BYTES);
        ResourceUsage usage = ResourceUsage.read(answer);
        multiLoopPort = answer.readInt();
        grpcPort = answer.readInt();
        answer.release();
        return usage;
    }

    /** Connects and selects one of the server's services. The pipeline is left empty, for a driver to join. */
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
        return answer.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    }
}
