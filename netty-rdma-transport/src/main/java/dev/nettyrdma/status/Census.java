package dev.nettyrdma.status;

import dev.nettyrdma.fabric.ProcessWide;
import dev.nettyrdma.management.ConnectionStatus;
import dev.nettyrdma.management.ListenerStatus;
import dev.nettyrdma.management.ProviderStatus;
import dev.nettyrdma.management.RdmaStatusMXBean;
import dev.nettyrdma.memory.RegisteredMemory;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Lists the connections and listeners of the whole process, and adds up what each provider has carried. It is
 * thread-safe.
 *
 * <p>The lists are {@link ProcessWide}, so each entry gives its status as a <em>row</em>: the components of the record, in
 * their order. A later release may only append to a row.
 */
public final class Census implements RdmaStatusMXBean {
    /** Its lock guards all three collections. */
    private static final Set<Supplier<List<?>>> CONNECTIONS = ProcessWide.get("census.connections", LinkedHashSet::new);

    private static final Set<Supplier<List<?>>> LISTENERS = ProcessWide.get("census.listeners", LinkedHashSet::new);

    /** For each provider: how many connections have closed, and how many bytes those had sent and received. */
    private static final Map<String, long[]> CLOSED = ProcessWide.get("census.closed", HashMap::new);

    /** A place in a list. */
    public interface Entry {
        /** Takes the entry out. A second call does nothing. */
        void remove();
    }

    public static Entry addConnection(Traffic traffic, Supplier<ConnectionStatus> status) {
        Supplier<List<?>> row = () -> rowOf(status.get());
        synchronized (CONNECTIONS) {
            CONNECTIONS.add(row);
        }
        return () -> {
            synchronized (CONNECTIONS) {
                if (CONNECTIONS.remove(row)) {
                    long[] totals = CLOSED.computeIfAbsent(traffic.provider().name(), first -> new long[3]);
                    totals[0]++;
                    totals[1] += traffic.bytesSent();
                    totals[2] += traffic.bytesReceived();
                }
            }
        };
    }

    public static Entry addListener(Supplier<ListenerStatus> status) {
        Supplier<List<?>> row = () -> rowOf(status.get());
        synchronized (CONNECTIONS) {
            LISTENERS.add(row);
        }
        return () -> {
            synchronized (CONNECTIONS) {
                LISTENERS.remove(row);
            }
        };
    }

    private static List<?> rowOf(ConnectionStatus status) {
        return List.of(
                status.localAddress(),
                status.remoteAddress(),
                status.provider(),
                status.device(),
                status.bytesSent(),
                status.bytesReceived(),
                status.whyNotFirstChoice(),
                status.path(),
                status.moves());
    }

    @SuppressWarnings("unchecked")
    private static ConnectionStatus connectionOf(List<?> row) {
        return new ConnectionStatus(
                (String) row.get(0),
                (String) row.get(1),
                (String) row.get(2),
                (String) row.get(3),
                (Long) row.get(4),
                (Long) row.get(5),
                (String) row.get(6),
                (String) row.get(7),
                (List<String>) row.get(8));
    }

    private static List<?> rowOf(ListenerStatus status) {
        return List.of(status.address(), status.providers(), status.leftOut());
    }

    @SuppressWarnings("unchecked")
    private static ListenerStatus listenerOf(List<?> row) {
        return new ListenerStatus((String) row.get(0), (List<String>) row.get(1), (String) row.get(2));
    }

    /** Copies a list, so that describing thousands of entries holds up no loop that opens or closes one. */
    private static Stream<List<?>> rows(Set<Supplier<List<?>>> entries) {
        synchronized (CONNECTIONS) {
            return List.copyOf(entries).stream().map(Supplier::get);
        }
    }

    @Override
    public List<ConnectionStatus> getConnections() {
        return rows(CONNECTIONS).map(Census::connectionOf).toList();
    }

    @Override
    public List<ListenerStatus> getListeners() {
        return rows(LISTENERS).map(Census::listenerOf).toList();
    }

    @Override
    public List<ProviderStatus> getProviders() {
        Map<String, ProviderStatus> totals = new TreeMap<>();
        Stream<List<?>> open;
        synchronized (CONNECTIONS) {
            open = rows(CONNECTIONS);
            CLOSED.forEach((name, sums) -> totals.put(name, new ProviderStatus(name, 0, sums[0], sums[1], sums[2])));
        }
        open.map(Census::connectionOf)
                .forEach(one -> totals.merge(
                        one.provider(),
                        new ProviderStatus(one.provider(), 1, 1, one.bytesSent(), one.bytesReceived()),
                        Census::sum));
        return List.copyOf(totals.values());
    }

    private static ProviderStatus sum(ProviderStatus first, ProviderStatus second) {
        return new ProviderStatus(
                first.provider(),
                first.openConnections() + second.openConnections(),
                first.totalConnections() + second.totalConnections(),
                first.bytesSent() + second.bytesSent(),
                first.bytesReceived() + second.bytesReceived());
    }

    @Override
    public long getRegisteredMemory() {
        return RegisteredMemory.pooledInProcess();
    }

    @Override
    public long getMaxRegisteredMemory() {
        return RegisteredMemory.configuredCap();
    }

    @Override
    public long getPinnedMemory() {
        return RegisteredMemory.pinnedInProcess();
    }
}
