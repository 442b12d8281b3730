package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.stream.Leg;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The links of one connection whose endpoints are open, and which of them carries the stream. It belongs to the connection's loop. */
final class ConnectionLinks {
    private final List<PathLink> open = new ArrayList<>(1);
    private final Counters counters;

    /** The link that carries the stream, or that did so last. */
    private volatile PathLink current;

    ConnectionLinks(PathLink first, Counters counters) {
        this.counters = counters;
        current = first;
        open.add(first);
    }

    /** Any thread may call this. */
    PathLink current() {
        return current;
    }

    void add(PathLink link) {
        open.add(link);
    }

    void remove(PathLink link) {
        open.remove(link);
    }

    boolean areAllClosed() {
        return open.isEmpty();
    }

    /** Returns the link of a leg that is not closed. */
    PathLink of(Leg leg) {
        return open.stream().filter(link -> link.leg == leg).findFirst().orElseThrow();
    }

    /** Returns a link over tcp that has connected and is still open, or null. */
    @Nullable
    PathLink overTcp() {
        return open.stream()
                .filter(link -> !link.isOnFabric() && !link.leg.isClosed() && link.ends() != null)
                .findFirst()
                .orElse(null);
    }

    void moveTo(Leg leg) {
        count(-1);
        current = of(leg);
        count(1);
    }

    /** Counts the connection as opened on its present link, with 1, or as closed, with -1. */
    void count(int change) {
        counters.addConnections(current.link.provider().name(), change);
        String device = current.link.device();
        if (device != null) {
            counters.addConnectionsOn(device, change);
        }
    }
}
