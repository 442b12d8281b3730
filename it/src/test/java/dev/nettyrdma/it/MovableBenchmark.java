package dev.nettyrdma.it;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.connect.Rehearsal;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.util.ReferenceCountUtil;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/**
 * Measures what it costs an undisturbed stream to be able to move. On the tcp provider it runs each workload on a connection
 * that can move and on one that cannot, in turns, and prints the ratio of their rates and the frames sent for each message. It then
 * prints the memory of an idle connection. The arguments are the numbers of rounds and of idle connections.
 */
public final class MovableBenchmark {
    private static final long ROUND_MILLIS = 400;

    private MovableBenchmark() {}

    /**
     * What the client sends.
     *
     * @param echoed whether it waits for each message to come back, or writes while its channel is writable
     * @param shared whether it writes one buffer again and again, and keeps a reference to that
     */
    private record Workload(String name, int size, boolean echoed, boolean shared, int highWaterMark) {
        Workload(String name, int size, boolean echoed, boolean shared) {
            this(name, size, echoed, shared, WriteBufferWaterMark.DEFAULT.high());
        }
    }

    private static final List<Workload> WORKLOADS = List.of(
            new Workload("64 B round trips", 64, true, false),
            new Workload("64 KiB round trips", 64 << 10, true, false),
            new Workload("1 KiB stream", 1 << 10, false, false),
            new Workload("1 MiB stream", 1 << 20, false, false),
            new Workload("1 MiB stream of one shared buffer", 1 << 20, false, true),
            new Workload("The same, with a high water mark of 4 MiB", 1 << 20, false, true, 4 << 20));

    private static final class Client extends ChannelInboundHandlerAdapter {
        final Workload workload;
        final ByteBuf shared;
        Channel channel;
        boolean running;
        long messages;
        long awaited;

        Client(Workload workload) {
            this.workload = workload;
            shared = RdmaByteBufAllocator.DEFAULT.directBuffer(workload.size).writeZero(workload.size);
        }

        void write() {
            while (running && awaited == 0 && channel.isWritable()) {
                messages++;
                awaited = workload.echoed ? workload.size : 0;
                channel.writeAndFlush(
                        workload.shared
                                ? shared.retainedDuplicate()
                                : channel.alloc().directBuffer(workload.size).writerIndex(workload.size));
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            awaited -= ((ByteBuf) message).readableBytes();
            ReferenceCountUtil.release(message);
            write();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext ctx) {
            ctx.executor().execute(this::write);
        }

        /** Returns how many messages one round has sent. */
        long run() throws Exception {
            channel.eventLoop().execute(() -> {
                messages = 0;
                running = true;
                write();
            });
            Callable<Long> stop = () -> {
                running = false;
                return messages;
            };
            return channel.eventLoop()
                    .schedule(stop, ROUND_MILLIS, TimeUnit.MILLISECONDS)
                    .get();
        }
    }

    public static void main(String[] args) throws Exception {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 21;
        int idle = args.length > 1 ? Integer.parseInt(args[1]) : 2000;
        System.out.println("| Workload | Rate, movable to fixed | Quartiles | Frames for a message, movable | Fixed |");
        for (Workload workload : WORKLOADS) {
            try (Rig rig = new Rig()) {
                Client fixed = connect(rig, workload);
                Rehearsal rehearsal = Rehearsal.open();
                Client movable = connect(rig, workload);
                rehearsal.close();
                compare(rig, List.of(movable, fixed), rounds);
            }
        }
        measureIdle("cannot move", idle);
        Rehearsal rehearsal = Rehearsal.open();
        measureIdle("can move", idle);
        rehearsal.close();
    }

    /** Prints what each end of an idle connection holds, after an exchange whose last frame nobody has confirmed. */
    private static void measureIdle(String kind, int connections) throws Exception {
        try (Rig rig = new Rig()) {
            InetSocketAddress server = rig.listen(new Echo());
            long heap = usedHeap();
            for (int i = 0; i < connections; i++) {
                rig.assertEchoes(server, i % 10 == 0 ? 100_000 : 100);
            }
            Thread.sleep(Math.min(6000, 3L * connections)); // Large slots and empty slabs are given back meanwhile.
            System.out.printf(
                    "An idle end that %s: %.1f KiB registered, %.1f KiB of heap%n",
                    kind,
                    rig.clients.stats().registeredMemory() / 2048.0 / connections,
                    (usedHeap() - heap) / 2048.0 / connections);
        }
    }

    private static long usedHeap() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    private static Client connect(Rig rig, Workload workload) throws Exception {
        Client client = new Client(workload);
        rig.client.option(
                ChannelOption.WRITE_BUFFER_WATER_MARK,
                new WriteBufferWaterMark(workload.highWaterMark / 2, workload.highWaterMark));
        client.channel = rig.pair(
                        client,
                        workload.echoed
                                ? new Echo()
                                : new ChannelInboundHandlerAdapter() {
                                    @Override
                                    public void channelRead(ChannelHandlerContext ctx, Object message) {
                                        ReferenceCountUtil.release(message);
                                    }
                                })
                .client();
        return client;
    }

    private static void compare(Rig rig, List<Client> clients, int rounds) throws Exception {
        double[] ratios = new double[rounds];
        double[] frames = new double[2];
        for (int round = -rounds / 3; round < rounds; round++) {
            long[] messages = new long[2];
            for (int turn = 0; turn < 2; turn++) {
                int which = (round + turn) & 1;
                long before = rig.clients.stats().sends() + rig.servers.stats().sends();
                messages[which] = clients.get(which).run();
                frames[which] =
                        (rig.clients.stats().sends() + rig.servers.stats().sends() - before) / (double) messages[which];
            }
            ratios[Math.max(0, round)] = messages[0] / (double) messages[1];
        }
        Arrays.sort(ratios);
        System.out.printf(
                "| %s | %.2f | %.2f to %.2f | %.2f | %.2f |%n",
                clients.getFirst().workload.name,
                ratios[rounds / 2],
                ratios[rounds / 4],
                ratios[rounds * 3 / 4],
                frames[0],
                frames[1]);
        clients.forEach(client -> client.shared.release());
    }
}
