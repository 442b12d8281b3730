package dev.nettyrdma.examples.bench;

import static java.util.Objects.requireNonNull;

import com.google.gson.GsonBuilder;
import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.examples.cli.HostAndPort;
import dev.nettyrdma.examples.cli.PeerOptions;
import dev.nettyrdma.fabric.Library;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Compares the transports by running the same pipeline over each, beside a C program on the same provider. The
 * contenders take turns in each round, so that a noisy moment on the machine affects them all alike.
 */
@Command(
        name = "bench",
        description = {
            "Compares rdma with epoll, io_uring, nio and a C program, each side in its own process.",
            "With --listen the servers take 18 ports from the one given; name the same provider on both hosts."
        })
public final class Bench implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--transport", split = ",", description = "What to compare. epoll-again is the control for noise.")
    private List<String> names = Contender.NAMES;

    @Option(
            names = "--workload",
            split = ",",
            description = "What to run. By default all but the idle ones, which take a minute a round.")
    private List<String> workloadNames = List.of();

    @Option(names = "--rounds", description = "How often to run each, after warming up.")
    private int rounds = 5;

    @Option(names = "--millis", description = "How long to run each in a round.")
    private int millis = 300;

    @Option(names = "--output", description = "Where to write bench.json and bench.svg.")
    private Path output = Path.of("target");

    @Override
    public Integer call() throws Exception {
        if (rounds < 1 || millis < 1 || !Contender.NAMES.containsAll(names)) {
            throw new IllegalArgumentException(
                    "--rounds and --millis must be 1 or more, and --transport among " + Contender.NAMES);
        }
        peers.refuseMetrics();
        List<Workload> workloads = workloadNames.isEmpty()
                ? Workload.all().stream()
                        .filter(workload -> workload.kind() != Workload.Kind.IDLE)
                        .toList()
                : workloadNames.stream().map(Workload::named).toList();
        InetSocketAddress listen = peers.listen();
        List<Contender> contenders = new ArrayList<>();
        try {
            start(contenders, listen, peers.connect());
            if (listen != null) {
                System.out.println("Listening on " + listen.getAddress().getHostAddress() + ":" + listen.getPort());
                Thread.currentThread().join();
            }
            Files.createDirectories(output);
            report(contenders, measure(workloads, contenders));
        } finally {
            contenders.forEach(Contender::close);
        }
        return 0;
    }

    /**
     * Starts the processes of each contender and adds it to the list, which the caller closes even after a failure. One
     * that cannot start is left out, unless it is rdma or the only one.
     */
    private void start(
            List<Contender> contenders, @Nullable InetSocketAddress listen, @Nullable InetSocketAddress connect)
            throws IOException {
        if (listen != null && listen.getPort() == 0) {
            throw new IllegalArgumentException(
                    "--listen needs a port other than 0, from which the client can work out the rest");
        }
        InetSocketAddress base = connect != null
                ? connect
                : listen != null ? listen : new InetSocketAddress(HostAndPort.thisMachine(), 0);
        // Every contender is held to the first provider that can be used here, so that no fallback to another can
        // slip into the figures.
        String provider = RdmaConfig.builder().build().providers().stream()
                .filter(name -> !name.equals("verbs")
                        || (Rdma.hasDevice() && !base.getAddress().isLoopbackAddress()))
                .findFirst()
                .orElse("verbs");
        for (String name : names.stream().distinct().toList()) {
            Contender contender = new Contender(name, provider);
            try {
                int port = Contender.portOf(name, base);
                port = connect == null ? contender.listen(base.getAddress(), port) : port;
                if (listen == null) {
                    contender.connect(base.getAddress(), port);
                }
                contenders.add(contender);
            } catch (IOException e) {
                contender.close();
                if (name.equals("rdma") || names.size() == 1) {
                    throw e;
                }
                System.err.println("Leaving out " + name + ": " + e.getMessage());
            }
        }
    }

    private List<Result> measure(List<Workload> workloads, List<Contender> all) throws IOException {
        List<Result> results = new ArrayList<>();
        System.out.println(Result.heading());
        for (Workload workload : workloads) {
            List<Contender> contenders = new ArrayList<>(all);
            contenders.removeIf(contender -> !contender.canRun(workload));
            Map<String, List<Sample>> samples = new LinkedHashMap<>();
            contenders.forEach(contender -> samples.put(contender.name, new ArrayList<>()));
            System.err.print(workload.name() + " ");
            // Round 0 warms up and is not recorded. The idle workloads are too slow to repeat so, and warm up by
            // themselves.
            for (int round = workload.kind() == Workload.Kind.IDLE ? 1 : 0; round <= rounds; round++) {
                for (Contender contender : contenders) {
                    Sample sample = contender.run(workload, millis, round == 0);
                    if (round > 0) {
                        requireNonNull(samples.get(contender.name)).add(sample);
                    }
                }
                Collections.rotate(contenders, 1);
                System.err.print('.');
            }
            System.err.println();
            samples.forEach((name, own) -> {
                results.add(Result.of(workload, name, own, samples.getOrDefault("rdma", List.of())));
                System.out.println(results.getLast().row());
            });
        }
        return results;
    }

    private void report(List<Contender> contenders, List<Result> results) throws IOException {
        String carrier = contenders.getFirst().description()
                + (Library.failure() == null ? ", libfabric " + Library.version() : "");
        String machine = Runtime.getRuntime().availableProcessors() + " cores, " + System.getProperty("os.arch")
                + ", Java " + Runtime.version().feature();
        System.out.printf("%s; %s; %d rounds of %d ms%n", carrier, machine, rounds, millis);

        Map<String, Object> json =
                new TreeMap<>(Map.of("carrier", carrier, "machine", machine, "millis", millis, "results", results));
        Files.writeString(
                output.resolve("bench.json"),
                new GsonBuilder().setPrettyPrinting().create().toJson(json) + "\n");
        Chart chart = new Chart("Speed, as a share of the fastest in each workload (" + carrier + "; " + machine + ")");
        results.stream()
                .collect(Collectors.groupingBy(Result::workload, LinkedHashMap::new, Collectors.toList()))
                .forEach((workload, group) -> draw(chart, workload, group));
        chart.write(output.resolve("bench.svg"));
        System.out.println("Wrote " + output.resolve("bench.json") + " and " + output.resolve("bench.svg"));
    }

    private static void draw(Chart chart, String workload, List<Result> group) {
        double fastest = group.stream().mapToDouble(Result::speed).max().orElseThrow();
        chart.group(workload);
        for (Result result : group) {
            String figure = result.timed()
                    ? "%.1f us".formatted(result.median().medianMicros())
                    : "%,.0f/s".formatted(result.speed());
            chart.bar(
                    result.speed() / fastest,
                    Contender.NAMES.indexOf(result.contender()),
                    result.contender() + " " + figure);
        }
    }
}
