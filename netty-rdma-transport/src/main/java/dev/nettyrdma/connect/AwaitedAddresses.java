package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Adapter;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.DeviceFilter;
import java.net.InetAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The addresses on which a listener wants to listen with verbs and cannot yet, because no device has them or there is no device.
 * It belongs to the listener's loop.
 */
final class AwaitedAddresses {
    private static final long LOOK_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Set<InetAddress> hosts = new LinkedHashSet<>();
    private long lookedNanos = System.nanoTime();

    void add(InetAddress host) {
        if (!host.isLoopbackAddress()) {
            hosts.add(host);
        }
    }

    /** Removes and returns those that a device has now. A machine with no device pays one look at a directory for this. */
    List<InetAddress> takeArrived(DeviceFilter devices, long nowNanos) {
        if (hosts.isEmpty() || nowNanos - lookedNanos < LOOK_NANOS) {
            return List.of();
        }
        lookedNanos = nowNanos;
        if (Device.isNonePresent()
                || !Catalog.prepare(List.of(Adapters.PROVIDER)).isDone()) {
            return List.of();
        }
        List<Adapter> adapters = devices.select(Adapters.current());
        List<InetAddress> arrived = hosts.stream()
                .filter(host -> adapters.stream()
                        .anyMatch(adapter -> host.isAnyLocalAddress() || host.equals(adapter.address())))
                .toList();
        arrived.forEach(hosts::remove);
        return arrived;
    }
}
