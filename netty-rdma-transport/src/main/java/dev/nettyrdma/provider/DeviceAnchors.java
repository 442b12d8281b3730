package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Rollback;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Set;

/**
 * Keeps librdmacm from closing a device under libfabric. A domain only borrows librdmacm's context of its device. Once that
 * device has been removed, librdmacm frees the context as soon as it lists the devices again and no connection id is left on it,
 * and closing the domain then crashes the process. A rescan lists the devices, and so does opening another domain.
 *
 * <p>So each device gets an <em>anchor</em>: a passive endpoint that is bound to it, never listens, and is never closed.
 */
final class DeviceAnchors {
    /** The devices that have one. A device that is removed and added again is another. */
    private static final Set<Object> ANCHORED = new HashSet<>();

    private DeviceAnchors() {}

    /** Anchors a device, unless that has been done. The description must be of this device, and is changed. */
    static synchronized void add(Info device, InetAddress address) throws FabricException {
        Object identity = Domain.identityOf(device.domainName());
        if (identity == null || ANCHORED.contains(identity)) {
            return;
        }
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(device));
            rollback.commit(fabric.openPassiveEndpoint(device.source(new InetSocketAddress(address, 0))));
        }
        ANCHORED.add(identity);
    }
}
