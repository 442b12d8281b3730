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
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Runs workloads against a {@link BenchServer}. */
final class BenchClient implements Worker.Client {
    static final int TIMEOUT_SECONDS = 120;

    /** Both ends count as quiet once they use less than a twentieth of a core together for this long. */
    private static final int QUIET_MILLIS = 200;

    private static final int MAX_QUIET_WAITS = 100;

    /** What each idle connection has echoed first, so that it has been busy and has memory to give back. */
    private static final int BURST_BYTES = 64 << 10;

    /**
     * How long idle connections are left before they are measured: long enough for the transport to shrink their
     * receive buffers and give the memory back.
     */
    private static final int SETTLE_SECONDS = 15;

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
    private @Nullable File file;

    BenchClient(Transport transport, InetSocketAddress server) throws Exception {
        this.transport = transport;
        this.server = server;
        singleLoopGroup = transport.newGroup(1);
        multiLoopGroup = transport.newGroup(BenchServer.MULTI_LOOP_THREADS);
        control = open(singleLoopGroup, server, BenchServer.USAGE);
        serverUsage();
    }

    @Override
    public String describe() {
        return transport.describe(control);
    }

    @Override
    public Sample run(Workload workload, long millis, boolean warmUp) throws Exception {
        return switch (workload.kind()) {
            case GRPC -> measureGrpc(workload, millis);
            case REMOTE_READ, REMOTE_WRITE -> measureOneSided(workload, millis);
            case IDLE -> measureIdle(workload, millis);
            case CONNECT -> measureConnects(workload);
            case COLD_PINGPONG, COLD_STREAM ->
                throw new IllegalArgumentException(workload.name() + " needs a ColdWorker");
            default -> measureChannels(workload, workload.connections(), workload.multiLoop(), millis, warmUp);
        };
    }

    private Sample measureConnects(Workload workload) throws Exception {
        ConnectDriver driver = new ConnectDriver(
                transport.clientBootstrap(singleLoopGroup).remoteAddress(server), workload.connections());
        Sample sample = measure(List.of(driver), 0);
        driver.closeAll(TIMEOUT_SECONDS);
        awaitQuiet();
        return sample;
    }

    /** Waits until both ends have cleaned up, so that they take no CPU from the next contender. */
    private void awaitQuiet() throws Exception {
        for (int i = 0; i < MAX_QUIET_WAITS; i++) {
            long before = serverUsage().cpuNanos() + ProcessCpu.nanos(0);
            TimeUnit.MILLISECONDS.sleep(QUIET_MILLIS);
            long used = serverUsage().cpuNanos() + ProcessCpu.nanos(0) - before;
            if (used < TimeUnit.MILLISECONDS.toNanos(QUIET_MILLIS) / 20) {
                return;
            }
        }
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
        double[] slowdowns = new double[TURNS_AMONG_IDLE];
        for (int turn = 0; turn < slowdowns.length; turn++) {
            slowdowns[turn] = measureChannels(workload, 1, false, millis, false).medianMicros()
                    / measureChannels(workload, 1, true, millis, false).medianMicros();
        }
        return measureChannels(workload, 1, false, millis, false)
                .withIdleFigures(corePercent, bytesEach, Result.quantile(slowdowns, 0.5));
    }

    private Sample measureChannels(Workload workload, int connections, boolean multiLoop, long millis, boolean warmUp)
            throws Exception {
        List<Channel> channels = new ArrayList<>();
        List<LoadDriver> drivers = new ArrayList<>();
        byte service = workload.isOneWay() ? BenchServer.SINK : BenchServer.ECHO;
        while (channels.size() < connections) {
            channels.add(
                    multiLoop
                            ? open(multiLoopGroup, new InetSocketAddress(server.getAddress(), multiLoopPort), service)
                            : open(singleLoopGroup, server, service));
            drivers.add(driver(workload, channels.getLast(), warmUp));
        }
        Sample sample = measure(drivers, millis);
        close(channels);
        return sample;
    }

    private LoadDriver driver(Workload workload, Channel channel, boolean warmUp) throws IOException {
        return switch (workload.kind()) {
            case STREAM, COMPOSITE -> new StreamDriver(workload, channel, content);
            case FILE, WRAPPED_FILE -> new FileDriver(workload, channel, file(workload.size()));
            case PACED -> new PacedDriver(workload, channel, content, warmUp);
            case BLOCKING -> new BlockingDriver(workload, channel, content);
            default -> new RequestDriver(workload, channel, content);
        };
    }

    private File file(int size) throws IOException {
        if (file == null || file.length() < size) {
            file = FileDriver.createFile(size);
        }
        return file;
    }

    private Sample measureOneSided(Workload workload, long millis) throws Exception {
        Channel channel = open(singleLoopGroup, server, BenchServer.REGION);
        ByteBuf answer = exchange(channel, channel.alloc().buffer().writeByte(0), RdmaRemoteRegion.ENCODED_LENGTH);
        LoadDriver driver = new OneSidedDriver(workload, (RdmaChannel) channel, RdmaRemoteRegion.decode(answer));
        answer.release();
        Sample sample = measure(List.of(driver), millis);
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
        Sample sample = measure(drivers, millis);
        channel.shutdown().awaitTermination(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        return sample;
    }

    /** Runs the drivers for one round. */
    private Sample measure(List<LoadDriver> drivers, long millis) throws Exception {
        ResourceUsage serverBefore = serverUsage();
        ResourceUsage clientBefore = ResourceUsage.now();
        long startNanos = System.nanoTime();
        long deadlineNanos = startNanos + TimeUnit.MILLISECONDS.toNanos(millis);
        long messages = 0;
        for (CompletableFuture<Long> count :
                drivers.stream().map(driver -> driver.start(deadlineNanos)).toList()) {
            messages += count.get(TIMEOUT_SECONDS + millis / 1000, TimeUnit.SECONDS);
        }
        long elapsedNanos = System.nanoTime() - startNanos;
        ResourceUsage clientUsed = ResourceUsage.now().since(clientBefore);
        ResourceUsage serverUsed = serverUsage().since(serverBefore);
        Histogram nanos = LoadDriver.newHistogram();
        drivers.forEach(driver -> nanos.add(driver.roundTripNanos()));
        return Sample.of(nanos, messages, elapsedNanos, clientUsed, serverUsed);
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
        Channel channel = transport.connect(group, emptyPipeline(), address);
        exchange(channel, channel.alloc().buffer().writeByte(service), 1).release();
        return channel;
    }

    static ChannelHandler emptyPipeline() {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel unused) {}
        };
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
