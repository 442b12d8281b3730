package example;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;

/** Sums the numbers up to 200,000 after exchanging them between two task managers, on loopback. */
public final class Flink {
    private static final String HOST = "127.0.0.1";

    private Flink() {}

    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration()
                .set(TaskManagerOptions.MINI_CLUSTER_NUM_TASK_MANAGERS, 2)
                .set(TaskManagerOptions.NUM_TASK_SLOTS, 1)
                .set(TaskManagerOptions.HOST, HOST)
                .set(TaskManagerOptions.BIND_HOST, HOST)
                .set(JobManagerOptions.BIND_HOST, HOST)
                .set(RestOptions.BIND_ADDRESS, HOST)
                .set(RestOptions.BIND_PORT, "0");
        long sum = 0;
        try (CloseableIterator<Long> numbers = StreamExecutionEnvironment.createLocalEnvironment(2, settings)
                .fromSequence(1, 200_000)
                .rebalance()
                .map(number -> number)
                .executeAndCollect()) {
            while (numbers.hasNext()) {
                sum += numbers.next();
            }
        }
        System.out.println("sum " + sum);
        System.exit(0);
    }
}
