package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.LeakCheck;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelFuture;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Churn and random faults, for {@code -Dsoak.minutes} or else half a minute. One server shares this JVM, so that its
 * memory is watched too; the other is a process that gets stopped and killed.
 */
@Tag("slow")
class SoakTest {
    private static final int LANES = 6;

    private final AtomicLong connections = new AtomicLong();
    private final AtomicLong bytes = new AtomicLong();
    private volatile InetSocketAddress victim;

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS)
    void noWrongByteNoHangAndNothingGrows() throws Throwable {
        long roundNanos = (long) (Double.parseDouble(System.getProperty("soak.minutes", "0.5")) * 60e9 / 5);
        try (Rig rig = new Rig(2, Environment.config().build())) {
            InetSocketAddress steady = rig.listen(new Echo());
            List<Long> descriptors = new ArrayList<>();
            List<Long> heap = new ArrayList<>();
            List<Long> malloc = new ArrayList<>();
            for (int round = 0; round < 5; round++) {
                int faults = runRound(rig, steady, round, System.nanoTime() + roundNanos);
                Await.until(
                        "the registered memory is back",
                        () -> rig.clients.stats().registeredMemory()
                                        + rig.clients.stats().pinnedMemory()
                                == 0);
                assertThat(LeakCheck.collect()).isEmpty();
                descriptors.add((long) new File("/proc/self/fd").list().length);
                heap.add(
                        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20);
                malloc.add(mallocBytes() >> 20);
                System.out.printf(
                        "%,d connections, %,d MiB verified, %d faults; at rest %d descriptors, %d MiB of heap, %d MiB from malloc, %s%n",
                        connections.get(),
                        bytes.get() >> 20,
                        faults,
                        descriptors.getLast(),
                        heap.getLast(),
                        malloc.getLast(),
                        Files.readAllLines(Path.of("/proc/self/status")).stream()
                                .filter(line -> line.startsWith("VmRSS"))
                                .findFirst()
                                .orElseThrow()
                                .replaceAll("\\s+", " "));
            }

            // An idle domain closes up to two seconds after its memory is back, so each count may include one.
            Await.until(
                    "no more descriptors are open than at first: " + descriptors,
                    () -> new File("/proc/self/fd").list().length <= descriptors.getFirst() + 2);
            assertThat(heap.getLast()).isLessThanOrEqualTo(heap.getFirst() + 8);
            // The JIT takes its working memory from malloc too, at any moment, so this compares the lows.
            assertThat(Collections.min(malloc.subList(2, 5))).isLessThanOrEqualTo(malloc.getFirst() + 48);
            assertThat(rig.clients.stats().resetCloses())
                    .as("connections that a fault struck")
                    .isPositive();
        }
    }

    /** Returns what is allocated by glibc, where a leak of libfabric's objects would be. */
    private static long mallocBytes() throws Throwable {
        Linker linker = Linker.nativeLinker();
        MemoryLayout counts = MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, ValueLayout.JAVA_LONG));
        MemorySegment info = (MemorySegment)
                linker.downcallHandle(linker.defaultLookup().findOrThrow("mallinfo2"), FunctionDescriptor.of(counts))
                        .invoke(Arena.ofAuto());
        return info.getAtIndex(ValueLayout.JAVA_LONG, 4)
                + info.getAtIndex(ValueLayout.JAVA_LONG, 7); // hblkhd, uordblks
    }

    private int runRound(Rig rig, InetSocketAddress steady, int round, long endNanos) throws Exception {
        int faults = 0;
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            List<Future<?>> lanes = new ArrayList<>();
            for (int lane = 0; lane < LANES; lane++) {
                Random random = new Random((long) round * LANES + lane);
                boolean faulty = lane % 2 == 0;
                lanes.add(threads.submit(() -> {
                    while (System.nanoTime() - endNanos < 0) {
                        converse(rig, faulty ? victim : steady, faulty, random);
                        Thread.sleep(random.nextInt(20));
                    }
                    return null;
                }));
            }
            for (Random random = new Random(round); System.nanoTime() - endNanos < 0; faults += 2) {
                // This connection is sure to see the kill, when the lanes may all be between connections.
                Recorder witness = new Recorder();
                try (Jvm server = Jvm.start(EchoServer.class)) {
                    InetSocketAddress address = EchoServer.addressOf(server);
                    rig.connect(address, witness).writeAndFlush(Pattern.bytes(ByteBufAllocator.DEFAULT, 0, 1));
                    witness.awaitBytes(1);
                    victim = address;
                    Thread.sleep(random.nextInt(3000));
                    server.signal("STOP");
                    Thread.sleep(random.nextInt(1500));
                    server.signal("CONT");
                    Thread.sleep(random.nextInt(3000));
                    // The stop holds connections open for the kill. The lanes then lose the address, so that
                    // none dials the port once it is free.
                    server.signal("STOP");
                    Thread.sleep(100);
                    victim = null;
                    Thread.sleep(100);
                }
                assertThat(witness.awaitFailure()).hasMessageContaining("Connection reset");
            }
            for (Future<?> lane : lanes) {
                lane.get();
            }
        }
        return faults;
    }

    /**
     * Runs one random connection. The steady server must echo it without an error. With the faulty one, the bytes that
     * do arrive must be right, and the connection must end.
     */
    private void converse(Rig rig, InetSocketAddress server, boolean faulty, Random random) throws Exception {
        if (server == null) {
            return;
        }
        Recorder echoes = new Recorder();
        ChannelFuture connect = Await.done(rig.client.clone().handler(echoes).connect(server));
        if (faulty && !connect.isSuccess()) {
            return;
        }
        RdmaChannel client = (RdmaChannel) connect.sync().channel();
        List<ChannelFuture> futures = new ArrayList<>();
        long written = 0;
        for (int writes = random.nextInt(20); writes > 0; writes--) {
            int length = random.nextInt(1 << random.nextInt(21));
            ByteBufAllocator allocator = random.nextBoolean() ? client.alloc() : ByteBufAllocator.DEFAULT;
            futures.add(client.writeAndFlush(Pattern.bytes(allocator, written, length)));
            written += length;
            client.config().setAutoRead(writes == 1 || random.nextInt(4) > 0);
        }
        int ending = random.nextInt(4);
        if (ending > 1) {
            long expected = written;
            Await.until("the echo is complete", () -> echoes.received() == expected || (faulty && !client.isOpen()));
        }
        client.config().setSoLinger(ending == 0 ? 0 : -1);
        futures.add(ending == 3 ? client.shutdownOutput() : client.close());
        for (ChannelFuture future : futures) {
            Await.done(future);
        }
        echoes.awaitEvent("inactive");
        assertThat(faulty || echoes.errors.isEmpty())
                .as("errors: %s", echoes.errors)
                .isTrue();
        connections.incrementAndGet();
        bytes.addAndGet(echoes.received());
    }
}
