package dev.nettyrdma.link;

import dev.nettyrdma.stream.Counter;
import dev.nettyrdma.stream.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What can carry a connection. */
public enum Provider {
    /** InfiniBand, RoCE and iWARP. */
    VERBS("verbs", Counter.VERBS_CONNECTIONS, 8 << 10, 0),

    /** libfabric's emulation over kernel TCP. A send is a system call there, so copying buffers into one frame pays longer. */
    TCP("tcp", Counter.TCP_CONNECTIONS, (64 << 10) + 1, 0),

    /** Plain kernel TCP to any peer. libfabric has no part in it, so the engine's callers supply it. */
    SOCKET("", Counter.SOCKET_CONNECTIONS, Integer.MAX_VALUE, 0),
    /** Shared memory. A copy into a frame that stays in the cache costs less there than a completion. */
    SHM("shm", Counter.SHM_CONNECTIONS, Integer.MAX_VALUE, 4 << 10),
    /** AWS's Elastic Fabric Adapter. Untested. */
    EFA("efa", Counter.EFA_CONNECTIONS, 2 << 10, 8 << 10),
    /** Reliable datagrams over verbs. */
    RXM("verbs;ofi_rxm", Counter.RXM_CONNECTIONS, 2 << 10, 16 << 10);

    private final String fabricName;

    private final Counter connections;
    private final int inPlaceThreshold;

    private final int datagramSize;

    /**
     * The datagram size is 0 for a connected provider, and otherwise the most that the provider sends eagerly. Past that,
     * shm makes every peer wait for the slowest, and rxm gives peers keys to the sender's memory.
     */
    Provider(String fabricName, Counter connections, int inPlaceThreshold, int datagramSize) {
        this.fabricName = fabricName;
        this.datagramSize = datagramSize;
        this.connections = connections;
        this.inPlaceThreshold = inPlaceThreshold;
    }

    /** Parses a list such as {@code verbs,tcp} or {@code Verbs, TCP}; an error names the setting. */
    public static List<Provider> parseList(String setting, String text) {
        List<Provider> providers = new ArrayList<>();
        Arrays.stream(text.toLowerCase(Locale.ROOT).split("[,\\s\\u00A0\"'\\[\\]]+"))
                .filter(name -> !name.isEmpty())
                .map(name -> parse(setting, name))
                .distinct()
                .forEach(providers::add);
        if (providers.isEmpty()) {
            throw new IllegalArgumentException(setting + ": list at least one of " + List.of(values()));
        }
        if (providers.contains(TCP) && providers.contains(SOCKET)) {
            throw new IllegalArgumentException(setting + ": tcp and socket want the same TCP port; list one of them");
        }
        if (providers.contains(SOCKET) && providers.stream().anyMatch(Provider::isConnectionless)) {
            throw new IllegalArgumentException(
                    setting
                            + ": shm, efa and rxm set their connections up over tcp, which wants the same TCP port as socket; leave socket out");
        }
        return List.copyOf(providers);
    }

    private static Provider parse(String setting, String name) {
        if (name.equals("udp")) {
            return TCP; // For datagrams, the one stands for the other.
        }
        for (Provider provider : values()) {
            if (provider.toString().equals(name)) {
                return provider;
            }
        }
        throw new IllegalArgumentException(setting + ": '" + name + "' is not one of " + List.of(values()));
    }

    /** Returns the counter of this provider's connections. */
    public Counter connections() {
        return connections;
    }

    /** Returns libfabric's name for this. */
    String fabricName() {
        return fabricName;
    }

    /** Tells whether this has reliable-datagram endpoints only. */
    public boolean isConnectionless() {
        return datagramSize > 0;
    }

    /** Returns the provider that listens and connects for this one. */
    Provider connectsOver() {
        return isConnectionless() ? TCP : this;
    }

    public UnsupportedOperationException noOneSidedAccess() {
        return new UnsupportedOperationException(
                "one-sided access needs the verbs or the tcp provider, and this channel is on " + this);
    }

    /** On tcp each frame costs system calls, and a larger slot pins no memory. */
    Geometry geometry() {
        if (isConnectionless()) {
            return Geometry.uniform(datagramSize);
        }
        return this == TCP ? Geometry.growingTo(512 << 10) : Geometry.DEFAULT;
    }

    /** Returns the size from which a buffer is sent without a copy. */
    int inPlaceThreshold() {
        return inPlaceThreshold;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
