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
    /** The prefix of each line that is meant for {@link WorkerProcess}, since profilers and the JVM print too. */
    static final String ANSWER = "= ";

    /** Runs rounds against a server. */
    interface Client {
        String describe();

        /** Runs one round. A driver may hurry in one that only warms up. */
        Sample run(Workload workload, long millis, boolean warmUp) throws Exception;
    }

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
        boolean aeron = args[1].equals("aeron");
        InetSocketAddress address = new InetSocketAddress(args[2], Integer.parseInt(args[3]));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        if (args[0].equals("listen")) {
            int port = aeron
                    ? new AeronServer(address.getPort()).start()
                    : new BenchServer().start(transport(args[1]), address).getPort();
            System.out.println(ANSWER + port);
            input.transferTo(Writer.nullWriter());
            return;
        }
        Client client = aeron ? new AeronClient(address.getPort()) : new BenchClient(transport(args[1]), address);
        Gson gson = new Gson();
        System.out.println(ANSWER + client.describe());
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", -1);
            Sample sample = client.run(Workload.named(words[1]), Long.parseLong(words[3]), words[0].equals("warm"));
            System.out.println(ANSWER + gson.toJson(sample));
        }
    }

    private static Transport transport(String name) {
        return Transport.valueOf(name.toUpperCase(Locale.ROOT));
    }
}
