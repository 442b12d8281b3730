package dev.nettyrdma.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Hoard;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelFuture;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs out of file descriptors at each step of opening a channel in turn. The error must name the remedy, and the next
 * attempt must work.
 */
@Tag("slow")
class DescriptorSweepTest {
    private static final int MAX_STEPS = 48;

    @Test
    void everyStepThatRunsOutNamesTheRemedy() throws Exception {
        try (Rig rig = new Rig();
                Jvm jvm = Hoard.startJvm(
                        Map.of(),
                        DescriptorSweepTest.class,
                        Integer.toString(rig.listen(new Echo()).getPort()))) {
            assertThat(jvm.awaitExit(0).lines().filter(line -> line.startsWith("Refused ")))
                    .filteredOn(line -> line.contains(" with 0: "))
                    .hasSize(5);
            assertThat(jvm.output().lines().filter(line -> line.startsWith("Refused ")))
                    .allMatch(line -> line.contains("ulimit -n"));
        }
    }

    @Test
    void aServerThatRunsOutWhileItAcceptsServesTheSameClientAfterwards() throws Exception {
        try (Rig rig = new Rig()) {
            // Loads the libraries first, since a slow first connect would be taken for a refusal.
            rig.pair(new Echo(), new Echo());
        }
        int refusals = 0;
        try (Jvm server = Hoard.startJvm(Map.of(), ServerShortOfDescriptors.class)) {
            for (int spare = 0; refusals == spare; spare++) {
                assertThat(spare).isLessThan(MAX_STEPS);
                try (Rig rig = new Rig()) {
                    InetSocketAddress address = new InetSocketAddress(
                            Environment.ADDRESS, Integer.parseInt(server.awaitLine(spare + " spare at ")));
                    refusals += echoes(rig, address) ? 0 : 1;

                    server.tell("give them back");
                    server.awaitLine(spare + " spare no more");

                    Await.until("it serves again", () -> echoes(rig, address));
                }
                server.tell("next");
            }
        }
        assertThat(refusals).isPositive();
    }

    @Test
    void aShortageAtFirstUseIsNotKept() throws Exception {
        try (Jvm jvm = Hoard.startJvm(Map.of(), FirstUse.class)) {
            assertThat(jvm.awaitExit(0)).contains("ulimit -n", "then available");
        }
    }

    /** A program for another JVM. It first uses the library with no descriptor to spare, and then again with enough. */
    static final class FirstUse {
        private FirstUse() {}

        public static void main(String[] args) throws Exception {
            try (Rig rig = new Rig()) {
                Hoard hoard = new Hoard(0);
                System.out.println(Rdma.unavailabilityCause());
                hoard.release();
                rig.pair(new Echo(), new Echo());
                System.out.println("then available");
            }
        }
    }

    private static boolean echoes(Rig rig, InetSocketAddress server) throws Exception {
        Recorder echoes = new Recorder();
        ChannelFuture connect = rig.client.clone().handler(echoes).connect(server);
        connect.addListener(done ->
                connect.channel().writeAndFlush(Pattern.bytes(connect.channel().alloc(), 0, 1)));
        Await.isTrueWithin(
                Duration.ofMillis(500L * Environment.SLOWDOWN),
                () -> echoes.received() > 0 || !connect.channel().isOpen());
        connect.channel().close();
        return echoes.received() == 1;
    }

    /**
     * A server for another JVM to run. It listens on new loops with no descriptor to spare, then with one, and so on.
     * Each line on its standard input moves it on by a step.
     */
    static final class ServerShortOfDescriptors {
        private ServerShortOfDescriptors() {}

        public static void main(String[] args) throws Exception {
            BufferedReader steps = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            try (Rig rig = new Rig()) {
                rig.pair(new Echo(), new Echo()); // Loads the libraries.
            }
            for (int spare = 0; spare < MAX_STEPS; spare++) {
                try (Rig rig = new Rig()) {
                    int port = rig.listen(new Echo()).getPort();
                    Hoard hoard = new Hoard(spare);
                    System.out.println(spare + " spare at " + port);
                    steps.readLine();
                    hoard.release();
                    System.out.println(spare + " spare no more");
                    steps.readLine();
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        InetSocketAddress server = new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0]));
        sweep("a connect", rig -> rig.client.handler(new Echo()).connect(server));
        sweep("a client's bind", rig -> rig.client.handler(new Echo()).bind(Environment.anyPort()));
        sweep("a server's bind", rig -> rig.server.childHandler(new Echo()).bind());
        sweep("a datagram bind", rig -> datagrams(rig).bind(Environment.anyPort()));
        sweep("a datagram connect", rig -> datagrams(rig).connect(server));
    }

    private static Bootstrap datagrams(Rig rig) {
        return new Bootstrap()
                .group(rig.clients)
                .channel(RdmaDatagramChannel.class)
                .handler(new Echo());
    }

    /** Tries on new loops with no descriptor to spare, then with one, and so on until it succeeds. */
    private static void sweep(String what, Function<Rig, ChannelFuture> open) throws Exception {
        try (Rig rig = new Rig()) {
            Await.success(open.apply(rig)); // Loads the libraries.
        }
        for (int tries = 0, spare = 0; tries < MAX_STEPS; tries++) {
            try (Rig rig = new Rig()) {
                Hoard hoard = new Hoard(spare);
                Throwable refusal = Await.done(open.apply(rig)).cause();
                hoard.release();
                if (refusal != null) {
                    System.out.println("Refused " + what + " with " + spare++ + ": " + refusal);
                } else if (spare > 0) {
                    // A success with no spare descriptor is retried: it means that an earlier rig closed a file
                    // meanwhile.
                    return;
                }
            }
        }
        throw new AssertionError(what + " never succeeded, or never failed");
    }
}
