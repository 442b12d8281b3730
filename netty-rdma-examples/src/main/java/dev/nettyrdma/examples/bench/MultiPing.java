package dev.nettyrdma.examples.bench;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.examples.cli.PeerOptions;
import dev.nettyrdma.examples.cli.SizeConverter;
import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.echo.EchoServerHandler;
import dev.nettyrdma.examples.pingpong.ResultHandler;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Measures fan-out: how the time to send a message to N servers and hear from them all grows with N. */
@Command(
        name = "multiping",
        description = "Sends a message to each of N servers and times the wait for all the replies.")
public final class MultiPing implements Callable<Integer> {
    private static final int BATCH = 100;
    private static final int PLOT_WIDTH = 40;

    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--transport", description = "One of ${COMPLETION-CANDIDATES}.")
    private Transport transport = Transport.RDMA;

    @Option(
            names = "--servers",
            split = ",",
            description = "The values of N. The servers are connections to one process.")
    private List<Integer> counts = List.of(1, 2, 4, 6, 8, 10, 16, 32, 64);

    @Option(names = "--size", converter = SizeConverter.class, description = "The size of a message.")
    private int size = 200;

    @Option(names = "--rounds", description = "The rounds to time for each N, after three times as many to warm up.")
    private int rounds = 1000;

    @Option(names = "--svg", description = "Also plot the medians in this file.")
    private @Nullable Path svg;

    @Override
    public Integer call() throws Exception {
        if (rounds < 1 || counts.stream().anyMatch(count -> count < 1)) {
            throw new IllegalArgumentException("--rounds and --servers must be 1 or more");
        }
        peers.run(transport, new EchoServerHandler(), this::runClient);
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        FanOutHandler pinger = new FanOutHandler();
        while (pinger.channels.size() < Collections.max(counts)) {
            pinger.channels.add(transport.connect(group, pinger, server));
        }
        Map<Integer, Histogram> results = new TreeMap<>();
        // The values of N take turns, so that a noisy moment does not land on one of them. Rounds below zero
        // warm up, and their times are thrown away.
        for (int done = -3 * rounds; done < rounds; ) {
            int batch = Math.min(BATCH, done < 0 ? -done : rounds - done);
            for (int count : new TreeSet<>(counts)) {
                pinger.run(
                        count,
                        batch,
                        done < 0 ? new Histogram(3) : results.computeIfAbsent(count, key -> new Histogram(3)));
            }
            done += batch;
        }
        print(transport.describe(pinger.channels.getFirst()), results);
    }

    private void print(String carrier, Map<Integer, Histogram> results) throws IOException {
        String title = "%s: %,d rounds of %,d B to each of N servers, in microseconds".formatted(carrier, rounds, size);
        System.out.printf("%s%n%4s %9s %9s %9s %9s %7s%n", title, "N", "mean", "deviation", "median", "p99", "step");
        Chart chart = new Chart(title);
        double longest =
                results.values().stream().mapToDouble(MultiPing::median).max().orElseThrow();
        int fewest = Collections.min(counts);
        double base = median(requireNonNull(results.get(fewest)));
        results.forEach((count, nanos) -> {
            double median = median(nanos);
            System.out.printf(
                    "%4d %9.1f %9.1f %9.1f %9.1f %7s  %s%n",
                    count,
                    nanos.getMean() / 1e3,
                    nanos.getStdDeviation() / 1e3,
                    median,
                    nanos.getValueAtPercentile(99) / 1e3,
                    count == fewest ? "" : "%.2f".formatted((median - base) / (count - fewest)),
                    "#".repeat((int) Math.ceil(PLOT_WIDTH * median / longest)));
            chart.group("N = " + count);
            chart.bar(median / longest, 0, "%.1f".formatted(median));
        });
        if (svg != null) {
            chart.write(svg);
        }
    }

    private static double median(Histogram nanos) {
        return nanos.getValueAtPercentile(50) / 1e3;
    }

    /**
     * Sends a message on each of the first N channels and times the wait for all the echoes. The channels share one
     * event loop, so the fields need no lock. The inherited result serves only to report a broken connection.
     */
    @ChannelHandler.Sharable
    private final class FanOutHandler extends ResultHandler<Void> {
        final List<Channel> channels = new ArrayList<>();
        private CompletableFuture<Void> finished = new CompletableFuture<>();
        private Histogram nanos = new Histogram(3);
        private int count;
        private int roundsLeft;
        private long awaitedBytes;
        private long startNanos;

        FanOutHandler() {
            super("a server closed its connection");
        }

        /** Times so many rounds on the first {@code count} channels, and waits for them to finish. */
        void run(int count, int rounds, Histogram nanos) throws InterruptedException, ExecutionException {
            CompletableFuture<Void> batch = new CompletableFuture<>();
            channels.getFirst().eventLoop().execute(() -> {
                this.count = count;
                this.nanos = nanos;
                roundsLeft = rounds;
                finished = batch;
                ping();
            });
            CompletableFuture.anyOf(batch, result()).get();
        }

        private void ping() {
            awaitedBytes = (long) count * size;
            startNanos = System.nanoTime();
            for (int i = 0; i < count; i++) {
                Channel channel = channels.get(i);
                channel.writeAndFlush(channel.alloc().buffer(size).writeZero(size), channel.voidPromise());
            }
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf reply) {
            awaitedBytes -= reply.readableBytes();
            if (awaitedBytes == 0) {
                nanos.recordValue(System.nanoTime() - startNanos);
                if (--roundsLeft > 0) {
                    ping();
                } else {
                    finished.complete(null);
                }
            }
        }
    }
}
