package dev.nettyrdma.examples.bench;

import com.google.gson.GsonBuilder;
import dev.nettyrdma.fabric.Library;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Writes {@code bench.json} and {@code bench.svg}. */
final class Report {
    private Report() {}

    static void write(Path output, Lineup lineup, List<Result> results, int rounds, int millis) throws IOException {
        String carrier = lineup.description() + (Library.failure() == null ? ", libfabric " + Library.version() : "");
        String machine = Runtime.getRuntime().availableProcessors() + " cores, " + System.getProperty("os.arch")
                + ", Java " + Runtime.version().feature();
        System.out.printf("%n%s; %s; %d rounds of %d ms%n", carrier, machine, rounds, millis);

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
            chart.bar(
                    result.speed() / fastest,
                    Contender.NAMES.indexOf(result.contender()),
                    result.contender() + " " + Table.figure(result));
        }
    }
}
