package dev.nettyrdma.examples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import dev.nettyrdma.examples.cli.Transport;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.InetSocketAddress;
import java.util.Locale;

/**
 * The main class of a contender's server or client JVM. {@code native/floor.c} follows the same conventions, with a
 * provider in place of the transport.
 *
 * <p>The arguments are {@code listen|connect TRANSPORT HOST PORT}. A server prints its port. A client prints its
 * transport and provider, and then answers each line {@code warm|run WORKLOAD SIZE MILLIS} on its standard input with a
 * {@link Sample} in JSON. Both exit when their standard input closes, so that none outlives the benchmark.
 */
public final class Worker {
    /** The prefix of each line that is meant for {@link Contender}, since profilers and the JVM print too. */
    static final String ANSWER = "= ";

    private Worker() {}

    public static void main(String[] args) {
        try {
            serve(args);
            System.exit(0);
        } catch (Exception e) {
            System.err.println(args[1] + ": " + e);
            System.exit(1);
        }
    }

    private static void serve(String[] args) throws Exception {
        Transport transport = Transport.valueOf(args[1].toUpperCase(Locale.ROOT));
        InetSocketAddress address = new InetSocketAddress(args[2], Integer.parseInt(args[3]));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        if (args[0].equals("listen")) {
            System.out.println(
                    ANSWER + new BenchServer().start(transport, address).getPort());
            input.transferTo(Writer.nullWriter());
            return;
        }
        BenchClient client = new BenchClient(transport, address);
        System.out.println(ANSWER + client.describe());
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", -1);
            Workload workload = Workload.named(words[1]);
            long millis = Long.parseLong(words[3]);
            System.out.println(ANSWER
                    + new Gson()
                            .toJson(
                                    words[0].equals("warm")
                                            ? client.warmUp(workload, millis)
                                            : client.run(workload, millis)));
        }
    }
}
