package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.management.ProviderStatus;
import dev.nettyrdma.testing.Await;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Spark, unmodified, with every one of its JVMs under the agent. */
@Tag("slow")
@Timeout(value = 15, unit = TimeUnit.MINUTES)
class SparkTest {
    private static final int MEGABYTES = 40;
    private static final String PROVIDER = Agents.MIXED;
    private static final List<String> FLAGS =
            Agents.plus(Agents.flagsFor(PROVIDER), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

    /** The guest is too slow for Spark's own time limits. */
    private static final String PATIENT =
            "spark.network.timeout=1200s spark.worker.timeout=1200 spark.executor.heartbeatInterval=120s";

    @TempDir
    private Path home;

    static List<String> settings() {
        return Agents.cases(List.of(
                "spark.io.mode.default=NIO",
                "spark.io.mode.default=EPOLL",
                "spark.authenticate=true spark.authenticate.secret=test spark.network.crypto.enabled=true"));
    }

    /** About half of the records come from the other executor. The worker does not keep an executor's last words, so this asks. */
    private static void assertFetchedRemotely(SparkCluster spark) throws Exception {
        long received = 0;
        for (ProcessHandle executor : spark.executors()) {
            List<ProviderStatus> providers = Status.of(executor.pid()).providers();
            assertThat(providers).extracting(ProviderStatus::provider).containsExactly(PROVIDER);
            received += providers.getFirst().bytesReceived();
        }
        assertThat(received).as("the bytes that the executors received").isGreaterThan(MEGABYTES * 1_000_000 / 4);
    }

    @ParameterizedTest
    @MethodSource("settings")
    void aShuffle(String settings) throws Exception {
        try (SparkCluster spark = new SparkCluster(home, FLAGS, MEGABYTES, (settings + " " + PATIENT).split(" "))) {
            spark.run("shuffle");

            assertFetchedRemotely(spark);
            Agents.assertCarried(spark.finish(), PROVIDER, 1, 1);
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(named = "RDMA_ALL_CASES", matches = ".*")
    void aKilledExecutorIsReplacedAndItsOutputMadeAgain() throws Exception {
        try (SparkCluster spark = new SparkCluster(home, FLAGS, MEGABYTES, "spark.shuffle.io.retryWait=1s")) {
            spark.run("shuffle");
            List<ProcessHandle> first = spark.executors();
            first.getFirst().destroyForcibly();

            spark.run("again");

            Await.until("a third executor has registered", () -> spark.hasRegistered(3));
            spark.run("shuffle");
            assertFetchedRemotely(spark);
            assertThat(spark.finish()).contains("Lost executor");
        }
    }
}
