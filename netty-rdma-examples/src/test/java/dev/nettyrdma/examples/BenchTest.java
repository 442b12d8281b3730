package dev.nettyrdma.examples;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the benchmark's workloads and contenders for a moment each, and checks what it reports, but not the speed. */
@Tag("slow")
class BenchTest {
    @TempDir
    private Path output;

    private List<String> command(String arguments) {
        String line =
                "bench --millis 20 --warm-up 0 " + arguments + (arguments.contains("--rounds") ? "" : " --rounds 1");
        List<String> command = new ArrayList<>(Jvm.command(Main.class, line.split(" ", -1)));
        command.addAll(List.of("--output", output.toString()));
        return command;
    }

    private String run(int status, String arguments) throws Exception {
        return run(status, command(arguments));
    }

    private static String run(int status, List<String> command) throws Exception {
        try (Jvm jvm = new Jvm(command, Map.of())) {
            return jvm.awaitExit(status, Environment.PATIENCE.multipliedBy(4));
        }
    }

    /** Returns the results in the JSON file, having checked that each has a rate and the CPU time of both ends. */
    private List<JsonObject> results() throws IOException {
        JsonElement json = JsonParser.parseString(Files.readString(output.resolve("bench.json")));
        List<JsonObject> results = json.getAsJsonObject().getAsJsonArray("results").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
        for (JsonObject result : results) {
            for (String key : List.of("messagesPerSecond", "clientCpuMicrosPerMessage", "serverCpuMicrosPerMessage")) {
                assertThat(figure(result, key)).as("%s of %s", key, row(result)).isPositive();
            }
        }
        return results;
    }

    private static double figure(JsonObject result, String key) {
        return result.getAsJsonObject("median").get(key).getAsDouble();
    }

    private static String row(JsonObject result) {
        return result.get("workload").getAsString() + " "
                + result.get("contender").getAsString();
    }

    @Test
    void eachKindOfWarmWorkloadRuns() throws Exception {
        String workloads = "pingpong-64k,pipelined-64,stream-8,composite-1m,file-8m,file-8m-wrapped,paced-64,"
                + "blocking-64,loops-8,grpc-1,connect-1000";

        String printed = run(0, "--transport tcp,epoll --workload " + workloads);

        assertThat(results())
                .map(BenchTest::row)
                .containsExactlyElementsOf(Stream.of(workloads.split(",", -1))
                        .flatMap(workload -> Stream.of(workload + " tcp", workload + " epoll"))
                        .toList());
        assertThat(results())
                .allMatch(result -> result.has("toEpoll") == row(result).endsWith("tcp"))
                .allMatch(result -> result.get("timed").getAsBoolean() == (figure(result, "medianMicros") > 0)
                        || row(result).startsWith("loops-8"));
        assertThat(printed).containsPattern("paced-64 +\\| tcp .* time ").containsPattern("file-8m +\\| tcp .* rate ");
    }

    @Test
    void providersAndAeronCompeteInOneRun() throws Exception {
        run(0, "--transport socket,shm,aeron --workload pingpong-64,stream-64,stream-64k");

        assertThat(results())
                .hasSize(9)
                .allMatch(result -> result.get("serverCpuSecondsPerGib").getAsDouble() > 0);
        assertThat(output.resolve("bench.svg")).content().contains(">socket ", ">shm ", ">aeron ");
    }

    @Test
    void coldWorkloadsReportTheirStartUp() throws Exception {
        String printed = run(0, "--transport tcp --workload cold-64,cold-stream-64");

        assertThat(results()).hasSize(2).allMatch(result -> figure(result, "startupMillis") > 0);
        assertThat(printed).containsPattern("cold-64 .* in 2 s; connected \\d+ ms after main");
    }

    @Test
    void aQuickRunNamesWhatItMeasured() throws Exception {
        String printed = run(0, "--quick --workload pingpong-64 --rounds 3 --providers " + Environment.PROVIDER);

        String device = Environment.PROVIDER.equals("verbs") ? "on \\w+" : "with no RDMA device";
        assertThat(printed)
                .containsPattern("Measured provider " + Environment.PROVIDER + " " + device)
                .containsPattern("Verdict: (adopt|stay)")
                .contains("no RDMA adapter");
    }

    @Test
    void optionsAreTakenAsPeopleTypeThemOrRefusedByName() throws Exception {
        assertThat(run(0, "--workload pingpong-64,rma-read-4k --transport EPOLL"))
                .contains("Leaving out rma-read-4k");
        assertThat(results()).map(BenchTest::row).containsExactly("pingpong-64 epoll");
        assertThat(run(1, "--transport iouring")).contains("--transport 'iouring' is not one of");
        assertThat(run(1, "--rounds 0")).contains("--rounds must be 1 or more, not 0");
    }

    @Test
    void aClientOfAnotherProcessLeavesOutTheColdWorkloads() throws Exception {
        String address = "127.0.0.1:" + firstPort();
        try (Jvm server = new Jvm(command("--quick --listen " + address), Map.of())) {
            server.awaitLine("Listening on ");

            assertThat(run(0, "--quick --workload cold-64,stream-64 --connect " + address))
                    .contains("need a new server JVM", "Verdict: none");
        }
        assertThat(results()).map(BenchTest::row).containsExactly("stream-64 rdma", "stream-64 epoll");
    }

    @Test
    void whatCannotRunIsRefusedInOneLine() throws Exception {
        List<String> fewFiles = new ArrayList<>(List.of("bash", "-c", "ulimit -n 1024; exec \"$@\"", "-"));
        fewFiles.addAll(command("--workload connect-10000"));

        assertThat(run(1, fewFiles)).hasLineCount(1).contains("ulimit -n");
        assertThat(run(1, "--transport aeron --workload file-8m"))
                .hasLineCount(1)
                .contains("none of these");
        assertThat(run(1, "--transport aeron --listen 127.0.0.1:7471"))
                .hasLineCount(1)
                .contains("one host");
    }

    /**
     * Returns the first port of the benchmark's servers. They take the ports after it too, so it lies below the range
     * from which the kernel gives ports to connections.
     */
    private static long firstPort() {
        return 20_000 + 40 * (ProcessHandle.current().pid() % 250);
    }
}
