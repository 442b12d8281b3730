package dev.nettyrdma.examples.bench;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.examples.cli.HostAndPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the contenders of a run, and starts and ends their processes. */
final class Lineup implements AutoCloseable {
    private final @Nullable InetSocketAddress listen;
    private final @Nullable InetSocketAddress connect;
    private final InetSocketAddress base;
    private final boolean byDefault;
    private final List<Contender> contenders = new ArrayList<>();

    /** Takes the addresses of {@code --listen} and {@code --connect}, and the contenders, or none for the defaults. */
    Lineup(@Nullable InetSocketAddress listen, @Nullable InetSocketAddress connect, List<String> names) {
        if (listen != null && listen.getPort() == 0) {
            throw new IllegalArgumentException(
                    "--listen needs a port other than 0, from which the client can work out the rest");
        }
        this.listen = listen;
        this.connect = connect;
        byDefault = names.isEmpty();
        base = connect != null
                ? connect
                : listen != null ? listen : new InetSocketAddress(HostAndPort.thisMachine(), 0);
        if (names.contains("aeron") && !hasBothEnds()) {
            throw new IllegalArgumentException("aeron is measured on one host; leave out --listen and --connect");
        }
        String provider = providerFor(names);
        for (String name : names.isEmpty()
                ? defaultNames(provider)
                : names.stream().distinct().toList()) {
            contenders.add(new Contender(name, provider, base.getAddress()));
        }
    }

    /**
     * Returns the provider of rdma and the floor: the first of the configured ones that can be used here, and no other,
     * so that no fallback can slip into the figures. Without rdma, the floor follows the first provider that is named.
     */
    private String providerFor(List<String> names) {
        Stream<String> named = names.stream()
                .filter(name ->
                        !names.contains("rdma") && Contender.PROVIDERS.contains(name) && !name.equals("socket"));
        Stream<String> configured = RdmaConfig.builder().build().providers().stream()
                .filter(name -> !name.equals("verbs")
                        || (Rdma.hasDevice() && !base.getAddress().isLoopbackAddress()));
        return Stream.concat(named, configured).findFirst().orElse("verbs");
    }

    private List<String> defaultNames(String provider) {
        List<String> names =
                new ArrayList<>(List.of("rdma", "socket", "shm", "epoll", "io_uring", "epoll-again", "floor", "aeron"));
        names.remove(provider);
        if (!hasBothEnds()) {
            names.removeAll(List.of("shm", "aeron"));
        }
        if (listen != null) {
            names.add("nio"); // In case the client asks for it.
        }
        return names;
    }

    /** Tells whether this run starts the servers as well as the clients. */
    private boolean hasBothEnds() {
        return listen == null && connect == null;
    }

    InetAddress serverHost() {
        return base.getAddress();
    }

    List<Contender> contenders() {
        return contenders;
    }

    String description() {
        return contenders.getFirst().description();
    }

    /**
     * Starts the contenders that can run any of the workloads. One that cannot start is left out, unless it is rdma or
     * none is left.
     */
    void start(List<Workload> workloads) throws IOException {
        if (listen == null) {
            contenders.removeIf(contender -> workloads.stream().noneMatch(contender::canRun));
        }
        if (contenders.isEmpty()) {
            throw new IllegalArgumentException("none of these transports can run any of these workloads");
        }
        // Cold workloads start their own processes. These would only show which of the defaults work here.
        if (hasBothEnds() && !byDefault && workloads.stream().allMatch(Workload::isCold)) {
            return;
        }
        Map<Contender, IOException> failures = new ConcurrentHashMap<>();
        contenders.parallelStream().forEach(contender -> {
            try {
                start(contender);
            } catch (IOException e) {
                contender.close();
                failures.put(contender, e);
            }
        });
        for (Contender contender : List.copyOf(contenders)) {
            IOException failure = failures.get(contender);
            if (failure != null) {
                if (contender.name.equals("rdma") || contenders.size() == 1) {
                    throw failure;
                }
                System.err.println("Leaving out " + contender.name + ": " + failure.getMessage());
                contenders.remove(contender);
            }
        }
    }

    private void start(Contender contender) throws IOException {
        int port = Contender.portOf(contender.name, base);
        if (connect == null) {
            port = contender.listen(port);
        }
        if (listen == null) {
            contender.connect(port);
        }
    }

    @Override
    public void close() {
        contenders.parallelStream().forEach(Contender::close);
    }
}
