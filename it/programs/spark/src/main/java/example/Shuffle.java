package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Iterator;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * A Spark driver that shuffles random records and checks that they all arrive. Its argument is their size in megabytes. Each
 * line of its input is a command: {@code shuffle} shuffles anew, {@code again} reads the last shuffle's output once more, and
 * any other ends it.
 */
public final class Shuffle {
    private static final int PARTITIONS = 8;
    private static final int RECORD_LENGTH = 10_000;

    private Shuffle() {}

    public static void main(String[] arguments) throws IOException {
        int perPartition = Integer.parseInt(arguments[0]) * (1_000_000 / RECORD_LENGTH) / PARTITIONS;
        long expected = IntStream.range(0, perPartition * PARTITIONS)
                .mapToLong(key -> checksum(record(key)))
                .sum();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            JavaPairRDD<Integer, byte[]> records = spark.parallelize(
                            IntStream.range(0, PARTITIONS).boxed().toList(), PARTITIONS)
                    .flatMapToPair(partition -> records(partition * perPartition, perPartition));
            JavaPairRDD<Integer, byte[]> shuffled = records;
            int job = 0;
            for (String command = commands.readLine();
                    "shuffle".equals(command) || "again".equals(command);
                    command = commands.readLine()) {
                if (command.equals("shuffle")) {
                    shuffled = records.partitionBy(new HashPartitioner(PARTITIONS));
                }
                long start = System.nanoTime();
                if (shuffled.map(Shuffle::checksum).reduce(Long::sum) != expected) {
                    throw new AssertionError("other records arrived");
                }
                System.out.println("job " + ++job + " took ms " + (System.nanoTime() - start) / 1_000_000);
            }
        }
    }

    private static Iterator<Tuple2<Integer, byte[]>> records(int first, int count) {
        return IntStream.range(first, first + count).mapToObj(Shuffle::record).iterator();
    }

    private static Tuple2<Integer, byte[]> record(int key) {
        byte[] value = new byte[RECORD_LENGTH];
        new Random(key).nextBytes(value);
        return new Tuple2<>(key, value);
    }

    private static long checksum(Tuple2<Integer, byte[]> record) {
        CRC32 crc = new CRC32();
        crc.update(record._2());
        return crc.getValue() ^ record._1();
    }
}
