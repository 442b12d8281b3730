package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests what is particular to the shm provider. The tests of every provider run on it too, with
 * {@code RDMA_PROVIDER=shm}.
 */
class SharedMemoryTest {
    private static final Map<String, String> ON_SHM = Map.of("RDMA_PROVIDER", "shm");

    @AutoClose
    private final Rig rig = new Rig(1, RdmaConfig.builder().providers("shm").build());

    /**
     * Runs a client in another JVM, which streams to the echo server at a port and checks what comes back. With a
     * second argument it exits once the stream flows.
     */
    public static void main(String[] args) throws Exception {
        // With tcp listed, shm would get only two seconds, which two JVMs that are starting can exceed.
        String providers = System.getProperty("providers", "shm");
        Rig rig = new Rig(1, RdmaConfig.builder().providers(providers).build());
        Recorder echoes = new Recorder();
        RdmaChannel channel =
                rig.connect(new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0])), echoes);
        System.out.println("provider " + channel.provider());
        stream(channel, 0);
        Await.until("it flows", () -> echoes.received() > 1 << 20);
        System.out.println("flowing " + String.join(" ", mappedFiles()));
        if (args.length > 1) {
            System.exit(0);
        }
    }

    private static void stream(Channel channel, long offset) {
        channel.writeAndFlush(Pattern.bytes(channel.alloc(), offset, 100_000)).addListener(written -> {
            if (written.isSuccess()) {
                channel.eventLoop().execute(() -> stream(channel, offset + 100_000));
            }
        });
    }

    static List<String> mappedFiles() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("/dev/shm/") && !line.endsWith("(deleted)"))
                .map(line -> line.substring(line.indexOf("/dev/shm/")))
                .distinct()
                .toList();
    }

    /** Returns the file in /dev/shm that another JVM has made, or an empty list if that has been deleted. */
    private static List<String> leftBy(Jvm jvm, List<String> ours) throws Exception {
        List<String> files = new ArrayList<>(List.of(jvm.awaitLine("flowing ").split(" ", -1)));
        files.removeAll(ours);
        assertThat(files).hasSize(1);
        files.removeIf(file -> !Files.exists(Path.of(file)));
        return files;
    }

    /**
     * Checks that a server goes on after a peer has died. New connections must work at once. An existing one may be
     * reset on libfabric 2.6 only, where a sender that dies can block the shared queue.
     */
    private void assertSurvives(InetSocketAddress server, Recorder neighbour, int bytes) throws Exception {
        Recorder fresh = new Recorder();
        RdmaChannel newcomer = rig.connect(server, fresh);
        fresh.assertEchoes(newcomer, bytes);
        Await.until("the neighbour has an answer", () -> neighbour.received() == bytes || !neighbour.errors.isEmpty());
        if (neighbour.received() != bytes) {
            assertThat(Library.version()).doesNotStartWith("1.");
            assertThat(neighbour.awaitFailure()).hasMessageContaining("reset");
        }
        fresh.assertEchoes(newcomer, bytes);
        rig.assertEchoes(server, bytes);
    }

    @ParameterizedTest
    @CsvSource({
        "'shm,verbs,tcp', 'shm,verbs,tcp', shm",
        "'shm,tcp', tcp, tcp",
        "tcp, 'shm,tcp', tcp",
        "'tcp,shm', shm, shm",
        "'efa,shm', 'efa,shm', shm"
    })
    void theFirstProviderThatBothEndsHaveIsUsed(String client, String server, String used) throws Exception {
        rig.client.option(RdmaChannelOption.PROVIDERS, client);
        rig.server.option(RdmaChannelOption.PROVIDERS, server);
        Recorder recorder = new Recorder();

        Rig.Pair pair = rig.pair(recorder, new Echo());

        recorder.assertEchoes(pair.client(), 300_000);
        assertThat(List.of(pair.client().provider(), pair.child().provider())).containsOnly(used);
        assertThat(rig.clients.stats().connections(used)).isEqualTo(1);
        assertThat(rig.clients.stats().connections()).isEqualTo(1);
        assertThat(rig.clients.stats().fallbacks()).isEqualTo(client.startsWith(used) ? 0 : 1);
    }

    @Test
    void whatCannotWorkSaysWhy() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());

        assertThatThrownBy(() -> RdmaConfig.builder().providers("rxm", "socket"))
                .hasMessageContaining("leave socket out");
        assertThat(Await.failure(rig.client
                        .clone()
                        .option(RdmaChannelOption.PROVIDERS, "tcp")
                        .handler(new Echo())
                        .connect(server)))
                .hasMessageContaining("does not list this provider");
        assertThat(Await.failure(rig.client
                        .clone()
                        .option(RdmaChannelOption.PROVIDERS, "efa")
                        .handler(new Echo())
                        .connect(server)))
                .hasMessageContaining("no EFA device");
    }

    @Test
    void moreThanTheSharedQueueHoldsArrivesWhole() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        Map<RdmaChannel, Recorder> clients = new HashMap<>();
        while (clients.size() < 150) {
            Recorder recorder = new Recorder();
            clients.put(rig.connect(server, recorder), recorder);
        }

        Await.success(rig.clients.submit(() -> clients.keySet()
                .forEach(channel -> channel.writeAndFlush(Pattern.bytes(channel.alloc(), 0, 200_000)))));

        for (Recorder recorder : clients.values()) {
            recorder.awaitBytes(200_000);
        }
    }

    @Tag("slow")
    @Test
    void morePeersThanAnEndpointHoldsComeAndGo() throws Exception {
        int before = mappedFiles().size();
        InetSocketAddress server = rig.listen(new Echo());
        Recorder first = new Recorder();
        RdmaChannel lasting = rig.connect(server, first);

        for (int peer = 0; peer < 270; peer++) {
            RdmaEventLoopGroup group = new RdmaEventLoopGroup(
                    1, RdmaConfig.builder().providers("shm").build());
            Recorder recorder = new Recorder();
            Channel channel = Await.success(
                            rig.client.clone(group).handler(recorder).connect(server))
                    .channel();
            recorder.assertEchoes(channel, 5000);
            Await.success(group.shutdownGracefully(0, 0, TimeUnit.SECONDS));
        }

        first.assertEchoes(lasting, 5000);
        Await.until("the full endpoints have closed, though connections keep coming", () -> {
            Await.success(rig.connect(server, new Recorder()).close());
            return Await.isTrueWithin(Await.MOMENT, () -> mappedFiles().size() - before <= 3);
        });
    }

    @Test
    void anIdleLoopSleepsAndItsFileGoesWithItsLastConnection() throws Exception {
        List<String> before = mappedFiles();
        Recorder recorder = new Recorder();
        Rig.Pair pair = rig.pair(recorder, new Echo());
        List<String> files = new ArrayList<>(mappedFiles());
        files.removeAll(before);
        assertThat(files).hasSize(2);

        Await.untilAsleep(rig.servers.stats(), Await.MOMENT, 0);
        recorder.assertEchoes(pair.client(), 1);

        Await.success(pair.client().close());
        Await.until("the files have gone", () -> files.stream().noneMatch(file -> Files.exists(Path.of(file))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"exit", "TERM"})
    @Tag("slow")
    void aJvmThatEndsWithOpenConnectionsLeavesNoFile(String how) throws Exception {
        try (Jvm server = new Jvm(Jvm.command(EchoServer.class), ON_SHM)) {
            String port = server.awaitLine("port ");
            try (Jvm client = how.equals("exit")
                    ? Jvm.start(SharedMemoryTest.class, port, how)
                    : Jvm.start(SharedMemoryTest.class, port)) {
                List<String> files = List.of(client.awaitLine("flowing ").split(" ", -1));
                if (how.equals("TERM")) {
                    server.signal("STOP"); // A running server would delete the client's file itself.
                    client.signal("TERM");
                }
                client.awaitExit(how.equals("exit") ? 0 : 143);

                assertThat(files)
                        .hasSize(2)
                        .filteredOn(file -> Files.exists(Path.of(file)))
                        .hasSize(1);
                server.signal("CONT");
                server.signal("TERM");
                server.awaitExit(143);
                assertThat(files).noneMatch(file -> Files.exists(Path.of(file)));
            }
        }
    }

    private static int hashOf(Object object) {
        try {
            return object.hashCode();
        } catch (NullPointerException e) {
            return 0;
        }
    }

    @Test
    void aCompiledNullCheckLocksNobodyOut() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        rig.connect(server, new Recorder());
        long sum = 0;
        for (int i = 1; i <= 3_000_000; i++) {
            sum += hashOf(i % 1_000_000 == 0 ? null : "a");
        }
        assertThat(sum).isEqualTo(97L * 2_999_997);

        try (Jvm client = Jvm.start(SharedMemoryTest.class, Integer.toString(server.getPort()), "exit")) {
            assertThat(client.awaitExit(0)).contains("provider shm");
        }
    }

    @Tag("slow")
    @Test
    void aPeerKilledInMidTransferLeavesTheSurvivorWorking() throws Exception {
        List<Recorder> children = new CopyOnWriteArrayList<>();
        InetSocketAddress server = rig.listen(Rig.each(channel -> {
            Recorder end = new Recorder();
            channel.pipeline()
                    .addLast(
                            new ChannelInboundHandlerAdapter() {
                                @Override
                                public void channelRead(ChannelHandlerContext ctx, Object message) {
                                    ctx.writeAndFlush(message);
                                }
                            },
                            end);
            children.add(end);
        }));

        for (int kills = Integer.getInteger("kills", 4); kills > 0; kills--) {
            Recorder recorder = new Recorder();
            RdmaChannel neighbour = rig.connect(server, recorder);
            List<String> ours = mappedFiles();
            try (Jvm victim = Jvm.start(SharedMemoryTest.class, Integer.toString(server.getPort()))) {
                assertThat(leftBy(victim, ours)).hasSize(1);
                victim.close();

                children.getLast().awaitEvent("inactive");
                assertThat(children.getLast().errors).first().asString().contains("reset");
                neighbour.writeAndFlush(Pattern.bytes(neighbour.alloc(), 0, 500_000));
                assertSurvives(server, recorder, 500_000);
                Await.until(
                        "its file has been deleted", () -> leftBy(victim, ours).isEmpty());
            }
        }
    }

    @Tag("slow")
    @Test
    void aLockThatADeadPeerHeldIsFreed() throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        Recorder recorder = new Recorder();
        RdmaChannel neighbour = rig.connect(server, recorder);
        List<String> ours = mappedFiles();
        try (Jvm victim = Jvm.start(SharedMemoryTest.class, Integer.toString(server.getPort()));
                Arena arena = Arena.ofConfined()) {
            String serversFile = Stream.of(victim.awaitLine("flowing ").split(" ", -1))
                    .filter(ours::contains)
                    .findFirst()
                    .orElseThrow();
            try (FileChannel file =
                    FileChannel.open(Path.of(serversFile), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                MemorySegment lock = file.map(FileChannel.MapMode.READ_WRITE, 0, 128, arena)
                        .asSlice(Library.version().equals("1.17") ? 24 : 64);
                Await.until("the lock is taken", () -> Libc.pthread_spin_trylock(lock) == 0);
            }
            neighbour.writeAndFlush(Pattern.bytes(neighbour.alloc(), 0, 1000));
            Await.assertStays(() -> assertThat(recorder.received()).isZero());

            victim.close();
            Await.until("the server has noticed", () -> rig.servers.stats().connections() < 2);

            assertSurvives(server, recorder, 1000);
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"another /dev/shm", "another user"})
    void aPeerThatSharedMemoryCannotReachUsesTheNetwork(String how) throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "shm,tcp");
        String port = Integer.toString(rig.listen(new Echo()).getPort());
        List<String> command = new ArrayList<>(
                how.equals("another user")
                        ? List.of(
                                "setpriv",
                                "--reuid=65534",
                                "--inh-caps=+dac_read_search",
                                "--ambient-caps=+dac_read_search")
                        : inOwnMounts("mount -t tmpfs tmpfs /dev/shm"));
        command.addAll(Jvm.command(SharedMemoryTest.class, "-Dproviders=shm,tcp", port, "exit"));

        try (Jvm client = new Jvm(command, Map.of())) {
            assertThat(client.awaitExit(0))
                    .contains("provider tcp", "shm needs the same /dev/shm, user and libfabric version");
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(
            strings = {
                "mount -t tmpfs -o ro tmpfs /dev/shm",
                "mount -t tmpfs -o nr_inodes=1 tmpfs /dev/shm",
                "ulimit -f 1000"
            })
    void aProcessThatCannotMakeItsFileUsesTheNetwork(String obstacle) throws Exception {
        rig.server.option(RdmaChannelOption.PROVIDERS, "shm,tcp");
        String port = Integer.toString(rig.listen(new Echo()).getPort());
        List<String> command = new ArrayList<>(inOwnMounts(obstacle));
        command.addAll(Jvm.command(SharedMemoryTest.class, "-Dproviders=shm,tcp", port, "exit"));

        try (Jvm client = new Jvm(command, Map.of())) {
            assertThat(client.awaitExit(0)).contains("provider tcp", "make /dev/shm writable");
        }
    }

    /** Returns a prefix that runs a command in a mount namespace of its own, after {@code setUp}. */
    private static List<String> inOwnMounts(String setUp) {
        return List.of("unshare", "--mount", "sh", "-c", setUp + " && exec \"$@\"", "sh");
    }
}
