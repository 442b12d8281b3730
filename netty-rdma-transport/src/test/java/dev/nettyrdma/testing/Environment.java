package dev.nettyrdma.testing;

import dev.nettyrdma.RdmaConfig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/**
 * Where the tests run: {@code RDMA_PROVIDER}, {@code RDMA_ADDR} and {@code RDMA_ADDR6} give the provider and this
 * machine's addresses on it. {@code RDMA_SLOWDOWN} says how much slower than a plain machine this one is.
 */
public final class Environment {
    public static final String PROVIDER = get("RDMA_PROVIDER", "tcp");
    public static final InetAddress ADDRESS = InetAddress.ofLiteral(get("RDMA_ADDR", "127.0.0.1"));
    public static final InetAddress ADDRESS6 = InetAddress.ofLiteral(get("RDMA_ADDR6", "::1"));
    /** Whether the provider has reliable datagrams, and so small frames. */
    public static final boolean CONNECTIONLESS = List.of("shm", "efa", "rxm").contains(PROVIDER);

    /** Whether its connections can move to other links. */
    public static final boolean MOVES = PROVIDER.equals("verbs");

    /** A name for {@link #ADDRESS} where it has one that needs no DNS server. */
    public static final String HOST =
            ADDRESS.getHostAddress().equals("127.0.0.1") ? "localhost" : ADDRESS.getHostAddress();

    public static final int SLOWDOWN = Integer.parseInt(get("RDMA_SLOWDOWN", "1"));

    /** How long to wait for something that should take no time. */
    public static final Duration PATIENCE = Duration.ofSeconds(SLOWDOWN == 1 ? 30 : 90);

    private Environment() {}

    public static RdmaConfig.Builder config() {
        return RdmaConfig.builder().providers(PROVIDER);
    }

    public static InetSocketAddress anyPort() {
        return new InetSocketAddress(ADDRESS, 0);
    }

    /**
     * Returns how many of these bytes, written in large buffers of our allocator, should be sent without a copy. That
     * is all of them, except on shm, where a copy is cheaper.
     */
    public static long sentInPlace(long bytes) {
        return PROVIDER.equals("shm") ? 0 : bytes;
    }

    /** Cuts a number of repetitions down to what this machine does in the same time. */
    public static int scaled(int repetitions) {
        return Math.max(1, repetitions / SLOWDOWN);
    }

    private static String get(String name, String fallback) {
        return System.getenv().getOrDefault(name, fallback);
    }
}
