package dev.nettyrdma.examples.bench;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.nettyrdma.examples.cli.PeerOptions;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code bench} command, which compares transports by running the same pipeline over each. */
@Command(
        name = "bench",
        description = {
            "Compares rdma with epoll, io_uring, Aeron and a C program, each side in its own process.",
            "With --listen the servers take up to 36 ports from the one given; name the same provider on both hosts."
        })
public final class Bench implements Callable<Integer> {
    private static final List<String> QUICK_WORKLOADS = List.of(
            "pingpong-64",
            "paced-64",
            "pingpong-64k",
            "stream-64",
            "stream-1m",
            "composite-1m",
            "file-8m",
            "connections-256",
            "cold-64");

    private static final int QUICK_COLD_ROUNDS = 3;

    /** The descriptors that a worker needs besides those of a workload's connections. */
    private static final int SPARE_DESCRIPTORS = 500;

    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(
            names = "--transport",
            split = ",",
            showDefaultValue = Visibility.NEVER,
            description = {
                "What to compare: rdma, a provider (socket, shm, tcp, verbs, rxm, efa), epoll, io_uring, nio, floor,"
                        + " aeron, or epoll-again, the control for noise.",
                "By default rdma, socket, epoll, io_uring, epoll-again and floor, and on one host shm and aeron."
            })
    private List<String> names = List.of();

    @Option(
            names = "--workload",
            split = ",",
            showDefaultValue = Visibility.NEVER,
            description = "What to run. By default all but idle-* and connect-*, which are slow.")
    private List<String> workloadNames = List.of();

    @Option(names = "--quick", description = "Compare rdma with epoll for two minutes, and say whether to adopt it.")
    private boolean quick;

    @Option(names = "--rounds", description = "How often to run each, after warming up.")
    private int rounds = 5;

    @Option(names = "--millis", description = "How long to run each in a round.")
    private int millis = 300;

    @Option(
            names = "--warm-up",
            paramLabel = "MILLIS",
            description = "The longest that each waits for the JIT. By default 8000, or 4000 with --quick.")
    private @Nullable Integer warmUpMillis;

    @Option(names = "--output", description = "Where to write bench.json and bench.svg.")
    private Path output = Path.of("target");

    @Override
    public Integer call() throws Exception {
        checkAtLeast("--rounds", rounds, 1);
        checkAtLeast("--millis", millis, 1);
        checkAtLeast("--warm-up", warmUpMillis == null ? 0 : warmUpMillis, 0);
        names = names.stream().map(Bench::contenderNamed).toList();
        peers.refuseMetrics();
        InetSocketAddress listen = peers.listen();
        try (Lineup lineup =
                new Lineup(listen, peers.connect(), quick && names.isEmpty() ? List.of("rdma", "epoll") : names)) {
            List<Workload> workloads = workloads();
            workloads.forEach(Bench::checkDescriptors);
            lineup.start(workloads);
            if (listen != null) {
                System.out.println("Listening on " + listen.getAddress().getHostAddress() + ":" + listen.getPort());
                Thread.currentThread().join();
            }
            Files.createDirectories(output);
            List<Result> results = measure(workloads, lineup);
            Report.write(output, lineup, results, rounds, millis);
            if (quick) {
                printVerdicts(lineup, results);
            }
        }
        return 0;
    }

    private static void checkAtLeast(String option, long value, int least) {
        if (value < least) {
            throw new IllegalArgumentException(option + " must be " + least + " or more, not " + value);
        }
    }

    private static String contenderNamed(String typed) {
        return Contender.NAMES.stream()
                .filter(typed.strip()::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() ->
                        new IllegalArgumentException("--transport '" + typed + "' is not one of " + Contender.NAMES));
    }

    private List<Workload> workloads() {
        List<String> chosen = quick && workloadNames.isEmpty() ? QUICK_WORKLOADS : workloadNames;
        List<Workload> workloads = chosen.isEmpty()
                ? Workload.all().stream().filter(workload -> !workload.isSlow()).toList()
                : chosen.stream().map(Workload::named).toList();
        if (peers.connect() == null || workloads.stream().noneMatch(Workload::isCold)) {
            return workloads;
        }
        String reason = "cold-* need a new server JVM for each round, which --connect cannot start";
        if (workloads.stream().allMatch(Workload::isCold)) {
            throw new IllegalArgumentException(reason);
        }
        System.err.println("Leaving out workloads: " + reason);
        return workloads.stream().filter(workload -> !workload.isCold()).toList();
    }

    private static void checkDescriptors(Workload workload) {
        long limit =
                ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getMaxFileDescriptorCount();
        int needed = workload.connections() + SPARE_DESCRIPTORS;
        if (limit < needed) {
            throw new IllegalArgumentException("%s needs %d open files and may have %d; raise ulimit -n at both ends"
                    .formatted(workload.name(), needed, limit));
        }
    }

    private List<Result> measure(List<Workload> workloads, Lineup lineup) throws IOException {
        int warmUp = warmUpMillis != null ? warmUpMillis : quick ? 4000 : 8000;
        List<Result> results = new ArrayList<>();
        System.out.println(Table.heading());
        for (Workload workload : workloads) {
            int count = quick && workload.isCold() ? Math.min(rounds, QUICK_COLD_ROUNDS) : rounds;
            int before = results.size();
            for (Result result : new Rounds(count, millis, warmUp).measure(workload, lineup.contenders())) {
                results.add(result);
                System.out.println(Table.row(result));
            }
            if (results.size() == before) {
                System.err.println("Leaving out " + workload.name() + ": none of these transports has run it");
            }
        }
        return results;
    }

    private static void printVerdicts(Lineup lineup, List<Result> results) throws IOException {
        for (Contender contender : lineup.contenders()) {
            if (contender.isOurs()) {
                List<Result> own = results.stream()
                        .filter(result -> result.contender().equals(contender.name))
                        .toList();
                System.out.println();
                new Verdict(own)
                        .lines(MeasuredPath.of(contender.provider, lineup.serverHost()))
                        .forEach(System.out::println);
            }
        }
    }
}
