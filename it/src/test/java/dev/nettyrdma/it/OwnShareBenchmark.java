package dev.nettyrdma.it;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.sun.management.ThreadMXBean;
import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.connect.Rehearsal;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Measures what the transport itself adds to a 64 B message on the path that verbs takes. Two channels on one loop echo
 * to each other, with libfabric's data calls replaced by {@code it/src/test/c/stand-in.c}. The calls into native code
 * stay, and so does their cost. Run it in the checkout's root. The arguments are the number of rounds, and of messages
 * in each. {@code -Dmovable=true} measures a stream that can move, as one on verbs can.
 */
public final class OwnShareBenchmark {
    private static final int SIZE = 64;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private OwnShareBenchmark() {}

    /** Echoes a given number of messages. */
    @ChannelHandler.Sharable
    private static final class Echo extends ChannelInboundHandlerAdapter {
        CompletableFuture<Void> done;
        int left;

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            if (--left > 0) {
                ctx.writeAndFlush(message, ctx.voidPromise());
            } else {
                ((ByteBuf) message).release();
                done.complete(null);
            }
        }

        void start(int messages) {
            left = messages;
            done = new CompletableFuture<>();
        }
    }

    public static void main(String[] args) throws Throwable {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 21;
        int messages = args.length > 1 ? Integer.parseInt(args[1]) : 500_000;
        Rdma.ensureAvailability();
        SymbolLookup standIn = installStandIn();
        MemorySegment timing = standIn.findOrThrow("timing").reinterpret(Long.BYTES);
        MemorySegment share = standIn.findOrThrow("share_nanos").reinterpret(Long.BYTES);
        if (Boolean.getBoolean("movable")) {
            Rehearsal.open();
        }
        Echo echo = new Echo();
        Channel client = connect(echo);
        long loopThread = client.eventLoop()
                .submit(() -> Thread.currentThread().threadId())
                .get();

        double[] path = new double[rounds];
        double[] whole = new double[rounds];
        double[] allocated = new double[rounds];
        double[] embedded = new double[rounds];
        for (int round = 0; round < rounds; round++) {
            long bytes = THREADS.getThreadAllocatedBytes(loopThread);
            whole[round] = echoOverStandIn(client, echo, messages, () -> {});
            allocated[round] = (THREADS.getThreadAllocatedBytes(loopThread) - bytes) / (double) messages;
            share.set(JAVA_LONG, 0, 0);
            echoOverStandIn(client, echo, messages, () -> timing.set(JAVA_LONG, 0, 1));
            timing.set(JAVA_LONG, 0, 0);
            path[round] = share.get(JAVA_LONG, 0) / (messages - 1.0);
        }
        // These come last, so that the JIT has not seen a second kind of channel during the rounds above.
        for (int round = 0; round < rounds; round++) {
            embedded[round] = echoEmbedded(messages);
        }
        System.out.printf("from a completion to the reply's fi_send: %.0f ns%n", median(path));
        System.out.printf("all of the loop's work for a message: %.0f ns%n", median(whole));
        System.out.printf("the same handler on EmbeddedChannel: %.0f ns%n", median(embedded));
        System.out.printf("allocated for a message: %.2f B%n", median(allocated));
        Runtime.getRuntime().halt(0); // The provider could not close endpoints whose operations it never saw.
    }

    private static SymbolLookup installStandIn() throws Throwable {
        Path library = Files.createTempFile("stand-in", ".so");
        Shell.run("cc -O2 -std=gnu2x -Wall -Wextra -Werror -shared -fPIC -o " + library
                + " it/src/test/c/stand-in.c -lfabric");
        SymbolLookup standIn = SymbolLookup.libraryLookup(library, Arena.global());
        Files.delete(library);
        int error = (int) Linker.nativeLinker()
                .downcallHandle(standIn.findOrThrow("install"), FunctionDescriptor.of(JAVA_INT))
                .invokeExact();
        if (error != 0) {
            throw new IllegalStateException("cannot open the tcp provider: error " + error);
        }
        return standIn;
    }

    private static Channel connect(Echo echo) throws InterruptedException {
        RdmaEventLoopGroup group =
                new RdmaEventLoopGroup(1, RdmaConfig.builder().providers("tcp").build());
        Channel listener = new ServerBootstrap()
                .group(group)
                .channel(RdmaServerChannel.class)
                .childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0)
                .childHandler(echo)
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel();
        return new Bootstrap()
                .group(group)
                .channel(RdmaChannel.class)
                .option(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0)
                .handler(echo)
                .connect(listener.localAddress())
                .sync()
                .channel();
    }

    /** Returns the nanoseconds for each message. The action runs on the loop, once the first message has been sent. */
    private static double echoOverStandIn(Channel client, Echo echo, int messages, Runnable afterFirst)
            throws Exception {
        long start = System.nanoTime();
        echo.start(messages);
        client.eventLoop().execute(() -> {
            client.writeAndFlush(client.alloc().directBuffer(SIZE).writeZero(SIZE));
            afterFirst.run();
        });
        echo.done.get(1, TimeUnit.MINUTES);
        return (System.nanoTime() - start) / (double) messages;
    }

    /** Gives the handler what a transport must: a new buffer for each message, and a release of each that is written. */
    private static double echoEmbedded(int messages) {
        Echo echo = new Echo();
        EmbeddedChannel channel = new EmbeddedChannel(echo);
        echo.start(messages);
        long start = System.nanoTime();
        while (echo.left > 0) {
            channel.writeInbound(channel.alloc().directBuffer(SIZE).writerIndex(SIZE));
            channel.releaseOutbound();
        }
        return (System.nanoTime() - start) / (double) messages;
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
