package dev.nettyrdma.status;

import dev.nettyrdma.management.ConnectionStatus;
import dev.nettyrdma.management.ListenerStatus;
import dev.nettyrdma.management.ProviderStatus;
import dev.nettyrdma.management.RdmaStatusMXBean;
import java.io.Serializable;
import java.util.List;

/** All that the MXBean shows, as the {@link StatusSocket} sends it. */
public record Snapshot(
        List<ListenerStatus> listeners,
        List<ConnectionStatus> connections,
        List<ProviderStatus> providers,
        long registeredMemory,
        long maxRegisteredMemory,
        long pinnedMemory)
        implements Serializable {
    static Snapshot of(RdmaStatusMXBean status) {
        return new Snapshot(
                status.getListeners(),
                status.getConnections(),
                status.getProviders(),
                status.getRegisteredMemory(),
                status.getMaxRegisteredMemory(),
                status.getPinnedMemory());
    }
}
