package dev.nettyrdma.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.EchoServer;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Hoard;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import java.io.File;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When memory or descriptors run out, the transport slows down or refuses with a clear error, and then recovers. */
class ExhaustionTest {
    private static final int MIB = 1 << 20;

    /** Runs a scenario of this class in a JVM with limits of its own. */
    public static void main(String[] args) throws Exception {
        try (Rig rig = new Rig()) {
            ExhaustionTest.class.getDeclaredMethod(args[0], Rig.class).invoke(null, rig);
        }
    }

    private static String runWithCap(String cap, String scenario) throws Exception {
        try (Jvm jvm = Jvm.start(
                ExhaustionTest.class,
                "-Ddev.nettyrdma.maxRegisteredMemory=" + cap,
                "-XX:MaxDirectMemorySize=3g",
                scenario)) {
            return jvm.awaitExit(0);
        }
    }

    @Tag("slow")
    @Test
    void aHandlerThatKeepsWhatItReadsStallsNobody() throws Exception {
        assertThat(runWithCap("32m", "hoard")).contains("kept " + Environment.scaled(1024) + " MiB");
    }

    static void hoard(Rig rig) throws Exception {
        List<ByteBuf> kept = new ArrayList<>();
        Recorder hoarder = new Recorder() {
            @Override
            protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
                kept.add(buffer);
            }
        };
        Channel client = rig.pair(new Recorder(), hoarder).client();
        int count = Environment.scaled(1024);
        for (int i = 0; i < count; i++) {
            ChannelFuture write = client.writeAndFlush(Pattern.bytes(client.alloc(), (long) i * MIB, MIB));
            Await.nextTurn(rig.servers.next()); // The hoarder's loop still runs its timers.
            Await.success(write);
        }
        hoarder.awaitBytes((long) count * MIB);
        Await.success(rig.assertEchoes(rig.listen(new Echo()), MIB).close());

        long offset = 0;
        for (ByteBuf buffer : kept) {
            assertThat(Pattern.matches(buffer, offset)).isTrue();
            offset += buffer.readableBytes();
            buffer.release();
        }
        assertThat(rig.servers.stats().bytesReceivedInPlace()).isPositive();
        System.out.println("kept " + offset / MIB + " MiB");
    }

    @Test
    void theSmallestPoolCarriesAFloodBothWaysThenRefusesClearlyAndRecovers() throws Exception {
        assertThat(runWithCap("512k", "fillThePool")).contains("raise -Ddev.nettyrdma.maxRegisteredMemory");
    }

    static void fillThePool(Rig rig) throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        Await.success(rig.assertEchoes(server, Environment.scaled(20 * MIB)).close());

        List<Channel> clients = new ArrayList<>();
        Throwable refusal = rig.connectUntilRefused(server, clients);
        System.out.println(refusal);
        assertThat(refusal).hasMessageFindingMatch("no (registered|pinned) memory is left");
        assertThat(clients).hasSizeBetween(1, 10).allMatch(Channel::isActive);

        clients.forEach(Channel::close);
        Await.until("the memory is back", () -> rig.servers.stats().registeredMemory() == 0);
        Await.success(rig.assertEchoes(server, MIB).close());
    }

    @Test
    void spentDescriptorsRefuseClearlyAndRecover() throws Exception {
        try (Jvm jvm = Hoard.startJvm(Map.of(), ExhaustionTest.class, "spendDescriptors")) {
            assertThat(jvm.awaitExit(0)).contains("ulimit -n");
        }
    }

    static void spendDescriptors(Rig rig) throws Exception {
        Recorder echoes = new Recorder();
        Channel survivor = rig.pair(echoes, new Echo()).client();
        InetSocketAddress server = rig.listen(new Echo());
        Await.success(rig.assertEchoes(server, MIB).close());
        // These two failures load the classes that report errors, since no class can be loaded without a descriptor.
        Await.failure(rig.client
                .clone()
                .option(RdmaChannelOption.PROVIDERS, "verbs")
                .handler(new Echo())
                .connect("127.0.0.1", server.getPort()));
        Await.failure(rig.server.clone().childHandler(new Echo()).bind(server));
        Hoard hoard = new Hoard(0);

        Throwable refusal = Await.failure(rig.tryConnect(server));
        survivor.writeAndFlush(Pattern.bytes(survivor.alloc(), 0, MIB));
        Await.until("the survivor has its echo", () -> echoes.received() == MIB);
        hoard.release();

        System.out.println(refusal);
        Await.success(rig.assertEchoes(server, 10).close());
    }

    @Tag("slow")
    @Test
    void reconnectingLeavesNoMemoryAndNoDescriptorBehind() throws Exception {
        try (Jvm jvm = Jvm.start(ExhaustionTest.class, "-XX:+DisableExplicitGC", "reconnect")) {
            assertThat(jvm.awaitExit(0)).contains("back at the baseline");
        }
    }

    static void reconnect(Rig rig) throws Exception {
        InetSocketAddress server = rig.listen(new Echo());
        Await.success(rig.assertEchoes(server, 10).close());
        Await.until("the memory is back", () -> rig.servers.stats().registeredMemory() == 0);
        long baseline = descriptors();
        int count = Environment.SLOWDOWN == 1 ? 10_000 : 200;

        Semaphore lanes = new Semaphore(8);
        for (int i = 0; i < count; i++) {
            lanes.acquire();
            int size = i % 100 == 0 ? 100_000 : 10;
            rig.tryConnect(server).addListener((ChannelFuture connect) -> {
                connect.channel().writeAndFlush(Pattern.bytes(RdmaByteBufAllocator.DEFAULT, 0, size));
                connect.channel().close().addListener(closed -> lanes.release());
            });
        }

        Await.until("all have closed cleanly", () -> rig.clients.stats().cleanCloses() == count + 1);
        Await.until(
                "the memory is back",
                () -> rig.servers.stats().registeredMemory()
                                + rig.servers.stats().pinnedMemory()
                        == 0);
        Await.until("the descriptors are back", () -> descriptors() <= baseline);
        System.out.println("back at the baseline");
    }

    private static long descriptors() {
        return new File("/proc/self/fd").list().length;
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"tcp", "socket"})
    void aListenerWhoseDescriptorsSilentClientsHaveSpentRestsAndRecovers(String provider) throws Exception {
        List<String> command = new ArrayList<>(List.of("prlimit", "--nofile=300"));
        command.addAll(Jvm.command(EchoServer.class));
        List<Socket> silent = new ArrayList<>();
        try (Jvm server = new Jvm(command, Map.of("RDMA_PROVIDER", provider));
                Rig rig = new Rig(1, RdmaConfig.builder().providers(provider).build())) {
            InetSocketAddress address = EchoServer.addressOf(server);
            Await.success(rig.assertEchoes(address, MIB).close());
            while (silent.size() < 300) {
                silent.add(new Socket(address.getAddress(), address.getPort()));
            }

            Await.until(
                    "the server says why", () -> server.output().matches("(?s).*(ulimit -n|Too many open files).*"));
            Await.assertStays(() -> assertThat(server.output().lines().filter(line -> line.startsWith("WARN")))
                    .hasSizeLessThan(10));
            if (provider.equals("socket")) {
                // On plain TCP a silent client is an ordinary connection, which the server never drops.
                for (Socket socket : silent) {
                    socket.close();
                }
            }

            Await.until(
                    "it serves again",
                    () -> catchThrowable(() ->
                                    Await.success(rig.assertEchoes(address, MIB).close()))
                            == null);
        } finally {
            for (Socket socket : silent) {
                socket.close();
            }
        }
    }
}
